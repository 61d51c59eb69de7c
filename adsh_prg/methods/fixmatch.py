"""FixMatch (Sohn et al., NeurIPS 2020), and the supervised baseline beneath it."""

import jax
import jax.numpy as jnp

from adsh_prg.methods.interface import Info, Method, Targets, hard_targets


def confident_targets(probs: jax.Array, threshold: float) -> Targets:
    """The pseudo-label argmax p, accepted where max p ≥ τ."""
    return hard_targets(probs.argmax(-1), probs.max(-1) >= threshold, probs.shape[-1])


def fixmatch(info: Info, threshold: float = 0.95) -> Method:
    """One fixed threshold for every class."""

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
    """The labelled loss alone."""

    def update(
        state: tuple[()], weak_logits: jax.Array, indices: jax.Array, step: jax.Array
    ) -> tuple[tuple[()], Targets]:
        return state, Targets(jnp.zeros_like(weak_logits), jnp.zeros(len(weak_logits)))

    return Method(init=tuple, update=update, uses_pool=False)
