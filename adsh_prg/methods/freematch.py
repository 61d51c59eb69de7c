"""FreeMatch (Wang et al., ICLR 2023): thresholds that follow the model's own confidence."""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from adsh_prg.methods.interface import ByView, Info, Method, Targets, hard_targets
from adsh_prg.methods.memory import averaged, uniform

_TINY = 1e-12


class FreematchState(NamedTuple):
    confidence: jax.Array  # [] g
    class_probs: jax.Array  # [K] P
    class_shares: jax.Array  # [K] h


def freematch(info: Info, momentum: float = 0.999, fairness: float = 0.01) -> Method:
    """The pseudo-label t = argmax p, accepted where max p ≥ g · P_t / max P, and a fairness loss.

    g ⇐ mean max p, P ⇐ mean p, and h ⇐ each class's share of t. Over the accepted images' strong
    views, S is the mean softmax and r the share of each argmax. With x / 0 = 0, the loss adds

        fairness · Σ_k normalise(P / h)_k · log normalise(S / r)_k

    Paper: https://arxiv.org/abs/2205.07246

    Example:
        >>> info = Info(2, 2, label_counts=(9, 1), batch_size=2, pool_batch_size=2, steps=9)
        >>> method, logits = freematch(info, 0.5), jnp.log(jnp.array([[0.9, 0.1], [0.6, 0.4]]))
        >>> state, targets = method.update(method.init(), logits, jnp.arange(2), 0)
        >>> round(float(state.confidence), 3), targets.weights.tolist()
        (0.625, [1.0, 0.0])
    """

    def init() -> FreematchState:
        return FreematchState(uniform(info)[0], uniform(info), uniform(info))

    def thresholds(state: FreematchState) -> jax.Array:
        return state.confidence * state.class_probs / state.class_probs.max()

    def update(
        state: FreematchState, weak_logits: jax.Array, indices: jax.Array, step: jax.Array
    ) -> tuple[FreematchState, Targets]:
        probs = jax.nn.softmax(weak_logits)
        confidence, labels = probs.max(-1), probs.argmax(-1)
        shares = jax.nn.one_hot(labels, info.num_classes).mean(0)
        state = averaged(state, FreematchState(confidence.mean(), probs.mean(0), shares), momentum)
        mask = confidence >= thresholds(state)[labels]
        return state, hard_targets(labels, mask, info.num_classes)

    def loss(
        state: FreematchState, targets: Targets, step: jax.Array, *, logits: ByView
    ) -> jax.Array:
        probs, accepted = jax.nn.softmax(logits.strong[0]), targets.weights[:, None]
        votes = jax.nn.one_hot(probs.argmax(-1), info.num_classes)
        usual = _normalized_ratio(state.class_probs, state.class_shares)
        present = _normalized_ratio((accepted * probs).sum(0), (accepted * votes).sum(0))
        return fairness * accepted.any() * jnp.sum(usual * jnp.log(present + _TINY))

    return Method(
        init, update, loss=loss, diagnostics=lambda state: {"threshold": thresholds(state)}
    )


def _normalized_ratio(mass: jax.Array, shares: jax.Array) -> jax.Array:
    ratio = jnp.where(shares > 0, mass / jnp.maximum(shares, _TINY), 0)
    return ratio / jnp.maximum(ratio.sum(), _TINY)
