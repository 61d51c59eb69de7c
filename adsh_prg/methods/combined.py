"""Adsh's thresholds together with PRG's guidance."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from adsh_prg.methods.adsh import AdshState, adsh
from adsh_prg.methods.interface import Info, Method, PoolScores, Targets, hard_targets
from adsh_prg.methods.prg import PrgState, Tracker, rectify


class AdshPrgState(NamedTuple):
    adsh: AdshState
    prg: PrgState


def adsh_prg(info: Info, threshold: float = 0.95, fade: float = 0.0, **tracking: Any) -> Method:
    """The pseudo-label t = argmax q, accepted where max q ≥ τ, or t = argmax p and max p ≥ s_t.

    PRG flips labels towards rare classes, whose thresholds are the lowest. Applied to q, those
    thresholds would admit nearly every flip, so they hold only where PRG left the label alone.

    Both assume that a class with few pseudo-labels is neglected, although it may be rare in the
    pool. With `fade`, they weaken over that share of the run, and FixMatch remains.
    """
    adaptive = adsh(info, threshold)
    tracker = Tracker(info, **tracking)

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
        thresholds, guidance = in_effect(state)
        rectified = rectify(probs, guidance, prediction)
        labels = rectified.argmax(-1)
        passes_own_threshold = probs.max(-1) >= thresholds[prediction]
        mask = (rectified.max(-1) >= threshold) | ((labels == prediction) & passes_own_threshold)
        state = state._replace(prg=tracker.observe(state.prg, probs, indices))
        return state, hard_targets(labels, mask, info.num_classes)

    def refresh(state: AdshPrgState, scores: PoolScores) -> AdshPrgState:
        assert adaptive.refresh is not None
        return state._replace(adsh=adaptive.refresh(state.adsh, scores))

    def diagnostics(state: AdshPrgState) -> dict[str, jax.Array]:
        return {"threshold": in_effect(state)[0], **tracker.diagnostics(state.prg)}

    return Method(init, update, refresh, diagnostics)
