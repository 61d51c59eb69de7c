"""SoftMatch (Chen et al., ICLR 2023): every pseudo-label counts, and the doubtful ones less."""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from adsh_prg.methods.interface import Info, Method, Targets
from adsh_prg.methods.memory import averaged, uniform


class SoftmatchState(NamedTuple):
    class_probs: jax.Array  # [K] P, or zeros before the first step
    mean: jax.Array  # [] a
    variance: jax.Array  # [] v


def softmatch(info: Info, momentum: float = 0.999) -> Method:
    """The pseudo-label argmax p, with the weight exp(−2 · min(d − a, 0)² / v).

    d = max normalise(p / P) is the confidence after aligning the classes, with P ⇐ mean p.
    a ⇐ the mean of d, and v ⇐ its variance. This follows USB, from which TorchSSL differs.

    Paper: https://arxiv.org/abs/2301.10921

    Example:
        >>> info = Info(2, 2, label_counts=(9, 1), batch_size=2, pool_batch_size=2, steps=9)
        >>> method, logits = softmatch(info, 0.0), jnp.log(jnp.array([[0.9, 0.1], [0.5, 0.5]]))
        >>> _, targets = method.update(method.init(), logits, jnp.arange(2), 0)
        >>> [round(weight, 2) for weight in targets.weights.tolist()]
        [1.0, 0.37]
    """

    def init() -> SoftmatchState:
        return SoftmatchState(0 * uniform(info), uniform(info)[0], jnp.float32(1))

    def update(
        state: SoftmatchState, weak_logits: jax.Array, indices: jax.Array, step: jax.Array
    ) -> tuple[SoftmatchState, Targets]:
        probs = jax.nn.softmax(weak_logits)
        so_far = jnp.where(state.class_probs.any(), state.class_probs, probs.mean(0))
        class_probs = averaged(so_far, probs.mean(0), momentum)
        aligned = probs / (class_probs + 1e-6)
        confidence = aligned.max(-1) / aligned.sum(-1)
        moments = confidence.mean(), confidence.var(ddof=min(1, len(confidence) - 1))
        mean, variance = averaged((state.mean, state.variance), moments, momentum)
        weights = jnp.exp(-2 * jnp.minimum(confidence - mean, 0) ** 2 / (variance + 1e-12))
        targets = Targets(jax.nn.one_hot(probs.argmax(-1), info.num_classes), weights)
        return SoftmatchState(class_probs, mean, variance), targets

    return Method(init, update, diagnostics=lambda state: {"mean_confidence": state.mean})
