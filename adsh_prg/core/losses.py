"""The two losses that every method has, and that of pretraining."""

import chex
import jax
import jax.numpy as jnp
import optax

from adsh_prg.methods import Targets


def labeled_loss(logits: jax.Array, labels: jax.Array, targets: Targets) -> jax.Array:
    """The mean of CE(logits [B, K] + offset, labels [B])."""
    chex.assert_rank([logits, labels], [2, 1])
    shifted = logits + targets.labeled_offset
    return optax.softmax_cross_entropy_with_integer_labels(shifted, labels).mean()


def pool_loss(strong_logits: jax.Array, targets: Targets) -> jax.Array:
    """The mean of weight · CE(logits [V, U, K] + offset, target), rejected examples included."""
    chex.assert_rank(strong_logits, 3)
    each = optax.softmax_cross_entropy(strong_logits + targets.pool_offset, targets.probs[None])
    return (targets.weights * each).sum() / max(1, each.size)


def contrastive_loss(projections: jax.Array, temperature: float) -> jax.Array:
    """SimCLR's NT-Xent of [2B, D], in which rows 2i and 2i + 1 are the views of one image."""
    return optax.losses.ntxent(projections, jnp.arange(len(projections)) // 2, temperature)


def matched_share(projections: jax.Array) -> jax.Array:
    """Of the same unit vectors, how many are nearest to the other view of their own image."""
    rows = jnp.arange(len(projections))
    cosines = jnp.where(rows[:, None] == rows, -jnp.inf, projections @ projections.T)
    return jnp.mean(cosines.argmax(1) // 2 == rows // 2)
