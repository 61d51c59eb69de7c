"""FixMatch (Sohn et al., NeurIPS 2020), and the supervised baseline beneath it."""

import jax
import jax.numpy as jnp

from adsh_prg.methods.interface import Info, Method, Targets, hard_targets


def confident_targets(probs: jax.Array, threshold: float) -> Targets:
    """The pseudo-label argmax p, accepted where max p ≥ τ."""
    return hard_targets(probs.argmax(-1), probs.max(-1) >= threshold, probs.shape[-1])


def fixmatch(info: Info, threshold: float = 0.95) -> Method:
    """The pseudo-label argmax p, accepted where max p ≥ τ: one fixed threshold for every class.

    Paper: https://arxiv.org/abs/2001.07685

    Example:
        >>> info = Info(2, 2, label_counts=(9, 1), batch_size=2, pool_batch_size=2, steps=9)
        >>> logits = jnp.log(jnp.array([[0.97, 0.03], [0.2, 0.8]]))
        >>> _, targets = fixmatch(info).update((), logits, jnp.arange(2), 0)
        >>> targets.probs.argmax(1).tolist(), targets.weights.tolist()
        ([0, 1], [1.0, 0.0])
    """

    def update(
        state: tuple[()], weak_logits: jax.Array, indices: jax.Array, step: jax.Array
    ) -> tuple[tuple[()], Targets]:
        return state, confident_targets(jax.nn.softmax(weak_logits), threshold)

    return Method(
        init=tuple,
        update=update,
        diagnostics=lambda state: {"threshold": jnp.full(info.num_classes, threshold)},
    )


def supervised(info: Info) -> Method:
    """The labelled loss alone: the mean of CE(weak labelled view, y).

    Example:
        >>> info = Info(2, 2, label_counts=(9, 1), batch_size=2, pool_batch_size=2, steps=9)
        >>> supervised(info).uses_pool
        False
    """

    def update(
        state: tuple[()], weak_logits: jax.Array, indices: jax.Array, step: jax.Array
    ) -> tuple[tuple[()], Targets]:
        return state, Targets(jnp.zeros_like(weak_logits), jnp.zeros(len(weak_logits)))

    return Method(init=tuple, update=update, uses_pool=False)
