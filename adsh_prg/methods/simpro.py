"""SimPro (Du et al., ICML 2024): soft pseudo-labels under a pool prior that is learnt by EM."""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from adsh_prg.methods.interface import Info, Method, Targets
from adsh_prg.methods.memory import safe_log, uniform

_MOVE = 0.1  # of the way to the new estimate, once a period
_LONGEST_PERIOD, _FEWEST_PERIODS = 500, 86  # the paper's 43,000 steps have 86 periods of 500
_FEWEST_LABELS = 500


class SimproState(NamedTuple):
    pool_prior: jax.Array  # [K] π
    joint_prior: jax.Array  # [K] φ, of labels and pseudo-labels together
    label_prior: jax.Array  # [K] data rather than a constant, so that splits share a step
    accepted: jax.Array  # [K] accepted q, summed over this period


def simpro(
    info: Info,
    threshold: float = 0.95,
    strength: float | None = None,
    labeled_weight: float | None = None,
    doubled_views: bool = False,
    adapts: bool = False,
) -> Method:
    """Targets q = softmax(z + t · log π), accepted where max q ≥ τ. Both losses add t · log φ.

    `strength` is t. The paper has 2, and a `labeled_weight` of μN / M for M pool and N labelled
    images. With fewer labels or steps than it has, those send the whole pool to one rare class.
    If the method `adapts`, both are then 1.
    Once a period, π moves towards the accepted q, and φ towards the labels and those together.
    The authors' `doubled_views` are two strong ones of the pool, and a weak and a strong labelled.
    A new run's config turns them on, and `adapts` too.

    Paper: https://arxiv.org/abs/2402.13505

    Example:
        >>> info = Info(2, 2, label_counts=(9, 1), batch_size=2, pool_batch_size=2, steps=9)
        >>> method = simpro(info, strength=1.0)
        >>> _, targets = method.update(method.init(), jnp.zeros((2, 2)), jnp.arange(2), 0)
        >>> [round(share, 2) for share in jnp.exp(targets.pool_offset).tolist()]
        [0.9, 0.1]
    """
    period = min(_LONGEST_PERIOD, max(1, info.steps // _FEWEST_PERIODS))
    is_small = period < _LONGEST_PERIOD or sum(info.label_counts) < _FEWEST_LABELS
    if strength is None:
        strength = 1.0 if adapts and is_small else 2.0
    if labeled_weight is None:
        ratio = info.pool_batch_size / info.batch_size
        papers_weight = ratio * sum(info.label_counts) / max(1, info.pool_size)
        labeled_weight = 1.0 if adapts and is_small else papers_weight

    def offset(prior: jax.Array) -> jax.Array:
        return strength * safe_log(prior)

    def init() -> SimproState:
        labels = jnp.array(info.label_counts, jnp.float32) / sum(info.label_counts)
        return SimproState(uniform(info), labels, labels, jnp.zeros_like(labels))

    def update(
        state: SimproState, weak_logits: jax.Array, indices: jax.Array, step: jax.Array
    ) -> tuple[SimproState, Targets]:
        probs = jax.nn.softmax(weak_logits + offset(state.pool_prior))
        weights = (probs.max(-1) >= threshold).astype(jnp.float32)
        shift = offset(state.joint_prior)
        targets = Targets(probs, weights, shift, shift, labeled_weight)

        accepted = state.accepted + (weights[:, None] * probs).sum(0)
        labels = state.label_prior * (period * info.batch_size)
        period_ends = (step + 1) % period == 0
        state = state._replace(
            pool_prior=_moved(state.pool_prior, accepted, period_ends),
            joint_prior=_moved(state.joint_prior, labels + accepted, period_ends),
            accepted=jnp.where(period_ends, 0, accepted),
        )
        return state, targets

    def diagnostics(state: SimproState) -> dict[str, jax.Array]:
        return {"threshold": jnp.full(info.num_classes, threshold), "pool_prior": state.pool_prior}

    method = Method(init, update, diagnostics=diagnostics, corrects_prior=True)
    return method._replace(strong_views=2, strong_labeled=True) if doubled_views else method


def _moved(prior: jax.Array, counts: jax.Array, due: jax.Array) -> jax.Array:
    total = counts.sum()
    estimate = counts / jnp.where(total > 0, total, 1)
    return jnp.where(due & (total > 0), prior + _MOVE * (estimate - prior), prior)
