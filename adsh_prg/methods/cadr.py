"""CADR (Hu et al., ICLR 2022): class-aware propensities and thresholds, made doubly robust."""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from adsh_prg.methods.interface import ByView, Info, Method, Targets, hard_targets
from adsh_prg.methods.memory import averaged, safe_log, uniform

_LARGEST_COEFFICIENT = 5


class CadrState(NamedTuple):
    class_probs: jax.Array  # [K] P
    previous: jax.Array  # [K] P before this step


def cadr(info: Info, threshold: float = 0.95, momentum: float = 0.99) -> Method:
    """The pseudo-label t = argmax p, accepted where max p > s_t = τ · √(P_t / max P).

    P ⇐ mean p. With X the batch's p and the earlier P, R = clip(P · pinv(X), 0, 5) · X restates P
    so that it has X's gradient. Given a class x_i for each labelled image, W(x) is 1 / R[x_i],
    scaled to a mean of 1. With o the labelled softmax and k = argmax o, the loss adds

        mean of [max o > s_k] · log W(k) − log W(y)

    As in the authors' code, W is no factor on the cross-entropy, and acts only through X.

    Paper: https://arxiv.org/abs/2206.14923

    Example:
        >>> info = Info(2, 2, label_counts=(9, 1), batch_size=2, pool_batch_size=2, steps=9)
        >>> method, logits = cadr(info, 0.95, 0.0), jnp.log(jnp.array([[0.9, 0.1], [0.3, 0.7]]))
        >>> state, _ = method.update(method.init(), logits, jnp.arange(2), 0)
        >>> [round(value, 2) for value in method.diagnostics(state)["threshold"].tolist()]
        [0.95, 0.78]
    """

    def thresholds(state: CadrState) -> jax.Array:
        return threshold * jnp.sqrt(state.class_probs / state.class_probs.max())

    def passes(state: CadrState, probs: jax.Array) -> jax.Array:
        return probs.max(-1) > thresholds(state)[probs.argmax(-1)]

    def update(
        state: CadrState, weak_logits: jax.Array, indices: jax.Array, step: jax.Array
    ) -> tuple[CadrState, Targets]:
        probs = jax.nn.softmax(weak_logits)
        state = CadrState(averaged(state.class_probs, probs.mean(0), momentum), state.class_probs)
        return state, hard_targets(probs.argmax(-1), passes(state, probs), info.num_classes)

    def loss(
        state: CadrState, targets: Targets, step: jax.Array, *, labels: jax.Array, logits: ByView
    ) -> jax.Array:
        probs = jax.nn.softmax(logits.weak)
        with jax.default_matmul_precision("highest"):  # An inverse magnifies any rounding.
            coefficients = state.previous @ jnp.linalg.pinv(jax.lax.stop_gradient(probs))
            restated = jnp.clip(coefficients, 0, _LARGEST_COEFFICIENT) @ probs

        def log_weights(classes: jax.Array) -> jax.Array:
            return jax.nn.log_softmax(-safe_log(restated)[classes]) + jnp.log(len(classes))

        own = jax.nn.softmax(logits.labeled)
        return jnp.mean(passes(state, own) * log_weights(own.argmax(-1)) - log_weights(labels))

    return Method(
        init=lambda: CadrState(uniform(info), uniform(info)),
        update=update,
        diagnostics=lambda state: {"threshold": thresholds(state)},
        loss=loss,
        weak_gradient=True,
    )
