"""FreeMatch's self-adaptive thresholds (Wang et al., ICLR 2023), without its fairness loss.

adsh-prg train --config=digits_mnar --config.method=examples.freematch:freematch
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from adsh_prg.methods import Info, Method, Targets, hard_targets


class State(NamedTuple):
    confidence: jax.Array  # [] moving average of max p
    class_probs: jax.Array  # [K] moving average of p


def thresholds(state: State) -> jax.Array:
    """The global threshold, lowered for the classes that the model predicts less."""
    return state.confidence * state.class_probs / state.class_probs.max()


def freematch(info: Info, momentum: float = 0.999) -> Method:
    def init() -> State:
        uniform = jnp.ones(info.num_classes) / info.num_classes
        return State(confidence=uniform[0], class_probs=uniform)

    def update(
        state: State, weak_logits: jax.Array, indices: jax.Array, step: jax.Array
    ) -> tuple[State, Targets]:
        probs = jax.nn.softmax(weak_logits)
        confidence, labels = probs.max(-1), probs.argmax(-1)
        state = State(
            confidence=momentum * state.confidence + (1 - momentum) * confidence.mean(),
            class_probs=momentum * state.class_probs + (1 - momentum) * probs.mean(0),
        )
        mask = confidence >= thresholds(state)[labels]
        return state, hard_targets(labels, mask, info.num_classes)

    return Method(init, update, diagnostics=lambda state: {"threshold": thresholds(state)})
