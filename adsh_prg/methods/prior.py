"""Prior correction: logit adjustment (Menon et al., ICLR 2021) around any method."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from adsh_prg.methods.interface import Info, Method, PoolScores, Targets, call
from adsh_prg.methods.memory import label_prior

_MEMORY = 0.99  # per step
_SMOOTHING = 0.01  # of a uniform share, so that a class without pseudo-labels has a finite offset


class CorrectedState(NamedTuple):
    inner: Any  # the method's own
    label_prior: jax.Array  # [K]
    accepted: jax.Array  # [K] moving sum of the accepted targets


def with_prior_correction(method: Method, info: Info) -> Method:
    """Adds the log of the label prior to the labelled loss's logits, and log π to the pool's.

    π is the moving histogram of the accepted targets. The offsets then account for the skew of
    each loss, so that the plain logits favour no class. They replace any that `method` has,
    unless it says that it `corrects_prior`: such a method is returned as it is.

    Paper: https://arxiv.org/abs/2007.07314

    Example:
        >>> info = Info(2, 2, label_counts=(9, 1), batch_size=2, pool_batch_size=2, steps=9)
        >>> from adsh_prg.methods import make
        >>> method = with_prior_correction(make("fixmatch", info), info)
        >>> _, targets = method.update(method.init(), jnp.zeros((2, 2)), jnp.arange(2), 0)
        >>> [round(share, 2) for share in jnp.exp(targets.labeled_offset).tolist()]
        [0.9, 0.1]
    """
    if method.corrects_prior:
        return method

    def init() -> CorrectedState:
        return CorrectedState(method.init(), label_prior(info), jnp.zeros(info.num_classes))

    def pool_prior(state: CorrectedState) -> jax.Array:
        counts = jnp.where(state.accepted.any(), state.accepted, 1)
        return (counts / counts.sum() + _SMOOTHING / info.num_classes) / (1 + _SMOOTHING)

    def update(
        state: CorrectedState, *arguments: jax.Array, **extras: Any
    ) -> tuple[CorrectedState, Targets]:
        inner, targets = call(method.update, state.inner, *arguments, **extras)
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

    return method._replace(
        init=init,
        update=update,
        refresh=method.refresh and refresh,
        diagnostics=diagnostics,
        loss=method.loss and _on_inner_state(method.loss),
        predict=method.predict and _on_inner_state(method.predict),
        corrects_prior=True,
    )


def _on_inner_state(function: Callable[..., jax.Array]) -> Callable[..., jax.Array]:
    return lambda state, *arguments, **extras: call(function, state.inner, *arguments, **extras)
