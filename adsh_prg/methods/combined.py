"""Adsh's thresholds together with PRG's guidance."""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from adsh_prg.methods.adsh import AdshState, adsh
from adsh_prg.methods.interface import Info, Method, PoolScores, Targets, hard_targets
from adsh_prg.methods.prg import PrgState, Tracker, rectify


class AdshPrgState(NamedTuple):
    adsh: AdshState
    prg: PrgState


def adsh_prg(
    info: Info,
    threshold: float = 0.95,
    fade: float = 0.0,
    alpha: float = 1.0,
    window: int = 128,
    class_mass: str = "count",
    empty_row: str = "uniform",
    floor: float | None = None,
    observe: str = "after",
    rivals: int = 9,
) -> Method:
    """The pseudo-label t = argmax q, accepted where max q ≥ τ, or t = argmax p and max p ≥ s_t.

    PRG flips labels towards rare classes, whose thresholds are the lowest. Applied to q, those
    thresholds would admit nearly every flip, so they hold only where PRG left the label alone.

    Both assume that a class with few pseudo-labels is neglected, although it may be rare in the
    pool. With `fade`, they weaken over that share of the run, and FixMatch remains.

    Papers: https://proceedings.mlr.press/v162/guo22e.html and https://arxiv.org/abs/2308.08872

    Example:
        >>> info = Info(2, 2, label_counts=(9, 1), batch_size=2, pool_batch_size=2, steps=9)
        >>> method, logits = adsh_prg(info), jnp.log(jnp.array([[0.9, 0.1], [0.2, 0.8]]))
        >>> scores = PoolScores(jnp.array([0.99, 0.75]), jnp.array([0, 1]), jnp.arange(2))
        >>> state = method.refresh(method.init(), scores)
        >>> method.update(state, logits, jnp.arange(2), 0)[1].weights.tolist()
        [0.0, 1.0]
    """
    adaptive = adsh(info, threshold)
    tracker = Tracker(info, alpha, window, class_mass, empty_row, floor, rivals)

    def init() -> AdshPrgState:
        return AdshPrgState(adaptive.init(), tracker.init())

    def in_effect(state: AdshPrgState) -> tuple[jax.Array, jax.Array]:
        """s and H′."""
        thresholds, guidance = state.adsh.thresholds, tracker.guidance(state.prg)
        if not fade:
            return thresholds, guidance
        strength = jnp.maximum(0, 1 - state.prg.batches_seen / (fade * info.steps))
        return threshold + strength * (thresholds - threshold), guidance**strength

    def update(
        state: AdshPrgState, weak_logits: jax.Array, indices: jax.Array, step: jax.Array
    ) -> tuple[AdshPrgState, Targets]:
        probs = jax.nn.softmax(weak_logits)
        prediction = probs.argmax(-1)
        observed = state._replace(prg=tracker.observe(state.prg, probs, indices))
        thresholds, guidance = in_effect({"after": state, "before": observed}[observe])
        rectified = rectify(probs, guidance, prediction)
        labels = rectified.argmax(-1)
        passes_own_threshold = probs.max(-1) >= thresholds[prediction]
        mask = (rectified.max(-1) >= threshold) | ((labels == prediction) & passes_own_threshold)
        return observed, hard_targets(labels, mask, info.num_classes)

    def refresh(state: AdshPrgState, scores: PoolScores) -> AdshPrgState:
        assert adaptive.refresh is not None
        return state._replace(adsh=adaptive.refresh(state.adsh, scores))

    def diagnostics(state: AdshPrgState) -> dict[str, jax.Array]:
        thresholds, guidance = in_effect(state)
        faded = {"faded_guidance": guidance} if fade else {}
        return {"threshold": thresholds, **tracker.diagnostics(state.prg), **faded}

    return Method(init, update, refresh, diagnostics, refresh_until=(fade or 1) * info.steps)
