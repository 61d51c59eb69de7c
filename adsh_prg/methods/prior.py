"""Prior correction: logit adjustment (Menon et al., ICLR 2021) around any method."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from adsh_prg.methods.interface import Info, Method, PoolScores, Targets

_MEMORY = 0.99  # per step
_SMOOTHING = 0.01  # of a uniform share, so that a class without pseudo-labels has a finite offset


class CorrectedState(NamedTuple):
    inner: Any  # the method's own
    label_prior: jax.Array  # [K] data rather than a constant, so that splits share a step
    accepted: jax.Array  # [K] moving sum of the accepted targets


def with_prior_correction(method: Method, info: Info) -> Method:
    """Adds the log of the label prior to the labelled loss's logits, and log π to the pool's.

    π is the moving histogram of the accepted targets. The offsets then account for the skew of
    each loss, so that the plain logits favour no class. They replace any that `method` has.
    """

    def init() -> CorrectedState:
        counts = jnp.maximum(jnp.array(info.label_counts, jnp.float32), 1)
        return CorrectedState(method.init(), counts / counts.sum(), jnp.zeros_like(counts))

    def pool_prior(state: CorrectedState) -> jax.Array:
        counts = jnp.where(state.accepted.any(), state.accepted, 1)
        return (counts / counts.sum() + _SMOOTHING / info.num_classes) / (1 + _SMOOTHING)

    def update(
        state: CorrectedState, weak_logits: jax.Array, indices: jax.Array, step: jax.Array
    ) -> tuple[CorrectedState, Targets]:
        inner, targets = method.update(state.inner, weak_logits, indices, step)
        targets = targets._replace(
            labeled_offset=jnp.log(state.label_prior), pool_offset=jnp.log(pool_prior(state))
        )
        accepted = _MEMORY * state.accepted + (targets.weights[:, None] * targets.probs).sum(0)
        return state._replace(inner=inner, accepted=accepted), targets

    def refresh(state: CorrectedState, scores: PoolScores) -> CorrectedState:
        assert method.refresh
        return state._replace(inner=method.refresh(state.inner, scores))

    def diagnostics(state: CorrectedState) -> dict[str, jax.Array]:
        own = method.diagnostics(state.inner) if method.diagnostics else {}
        return {"pool_prior": pool_prior(state), **own}

    return Method(init, update, refresh if method.refresh else None, diagnostics, method.uses_pool)
