"""The two losses that every method has."""

import chex
import jax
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
