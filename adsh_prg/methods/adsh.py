"""Adsh (Guo and Li, ICML 2022): thresholds that accept the same share of every class."""

from typing import NamedTuple

import chex
import jax
import jax.numpy as jnp
import numpy as np

from adsh_prg.methods.interface import Info, Method, PoolScores, Targets, hard_targets

__all__ = ["adsh", "class_thresholds"]


class AdshState(NamedTuple):
    thresholds: jax.Array  # [K] s


def class_thresholds(
    confidence: jax.Array,
    prediction: jax.Array,
    previous: jax.Array,
    head: jax.Array | int,
    tau: jax.Array | float,
) -> jax.Array:
    """Sets each threshold so that its class passes as often as the head class does.

    With ρ the share of the head's predictions whose confidence is at least τ, and n_k the number
    of predictions of class k, s_k = min(τ, the r-th highest confidence in class k), where
    r = max(1, round(ρ · n_k)). A class with n_k = 0 keeps its threshold; if ρ = 0, all do.

    Args:
        confidence: [N] max p of each pool image.
        prediction: [N] argmax p of each pool image.
        previous: [K] thresholds so far.
        head: The class with the most labels.
        tau: The head's threshold, and the ceiling of the others.

    Returns:
        [K] thresholds.
    """
    confidence, prediction, previous = map(jnp.asarray, (confidence, prediction, previous))
    chex.assert_rank([confidence, prediction, previous], 1)
    chex.assert_equal_shape([confidence, prediction])
    chex.assert_type([confidence, prediction], [float, int])
    if not len(confidence):
        return previous

    by_class, descending = jax.lax.sort((prediction, -confidence), num_keys=2)
    bounds = jnp.searchsorted(by_class, jnp.arange(len(previous) + 1))
    counts = jnp.diff(bounds)
    head_accepted = jnp.sum((prediction == head) & (confidence >= tau))
    rank = jnp.maximum(1, _scale_and_round(counts, head_accepted, jnp.maximum(counts[head], 1)))
    thresholds = jnp.minimum(tau, -descending[bounds[:-1] + rank - 1]).at[head].set(tau)
    return jnp.where((counts > 0) & (head_accepted > 0), thresholds, previous)


def _scale_and_round(counts: jax.Array, numerator: jax.Array, denominator: jax.Array) -> jax.Array:
    """round(counts · numerator / denominator), exactly, with halves to even as in Python."""
    estimate = (counts * (numerator / denominator)).astype(counts.dtype)
    # Both products may overflow, but their difference is small and so survives the wrap.
    carry, remainder = jnp.divmod(counts * numerator - estimate * denominator, denominator)
    quotient = estimate + carry
    return quotient + (2 * remainder + quotient % 2 > denominator)


def adsh(info: Info, threshold: float = 0.95) -> Method:
    """The pseudo-label argmax(p / s), accepted where max(p / s) ≥ 1.

    The thresholds s start at τ, and each pass over the pool sets them by `class_thresholds`.

    Paper: https://proceedings.mlr.press/v162/guo22e.html

    Example:
        >>> info = Info(2, 2, label_counts=(9, 1), batch_size=2, pool_batch_size=2, steps=9)
        >>> method = adsh(info)
        >>> scores = PoolScores(jnp.array([0.99, 0.75]), jnp.array([0, 1]), jnp.arange(2))
        >>> print(method.refresh(method.init(), scores).thresholds)
        [0.95 0.75]
    """
    head = int(np.argmax(info.label_counts)) if info.head_class is None else info.head_class

    def init() -> AdshState:
        return AdshState(jnp.full(info.num_classes, threshold, jnp.float32))

    def update(
        state: AdshState, weak_logits: jax.Array, indices: jax.Array, step: jax.Array
    ) -> tuple[AdshState, Targets]:
        probs = jax.nn.softmax(weak_logits)
        labels = jnp.argmax(probs / state.thresholds, -1)
        return state, hard_targets(labels, jnp.any(probs >= state.thresholds, -1), info.num_classes)

    def refresh(state: AdshState, scores: PoolScores) -> AdshState:
        return AdshState(
            class_thresholds(
                scores.confidence, scores.prediction, state.thresholds, head, threshold
            )
        )

    return Method(init, update, refresh, diagnostics=lambda state: {"threshold": state.thresholds})
