"""ACR (Wei and Gan, CVPR 2023): logit adjustment whose strength follows the pool's skew."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax

from adsh_prg.methods.interface import ByView, Info, Method, Targets, hard_targets
from adsh_prg.methods.memory import averaged, label_prior, safe_log, uniform

_LONGEST_PERIOD, _FEWEST_PERIODS = 500, 500  # the authors' 250,000 steps have 500 periods of 500
_WARM_UP_PERIODS = 6


class AcrState(NamedTuple):
    label_prior: jax.Array  # [K] π
    pool_prior: jax.Array  # [K] e
    distances: jax.Array  # [3] D, summed over this period
    strength: jax.Array  # [] s


def acr(
    info: Info, threshold: float = 0.95, momentum: float = 0.99, strength: float = 2.0
) -> Method:
    """Two heads on two strong views. The second, with the weak softmax p′, alone predicts.

    With t the `strength` and z the first head's weak logits, the second head adds t · log π to its
    labelled loss's logits. Each head's pseudo-label is the argmax of a q, accepted where max q or
    the head's own confidence reaches τ:

        first: q = softmax(z − s · log π)        second: q = softmax(z − t · log π)

    s starts at t. After a warm-up, e ⇐ the class shares of the confident p′ without a label, and
    once a period s = t · softmax(D)₀, where D holds e's mean symmetric KL divergence from π, from
    uniform and from π reversed. The authors' code counts at most one image of a class in a batch;
    this counts them all.

    Paper: https://github.com/Gank0078/ACR

    Example:
        >>> info = Info(2, 2, label_counts=(9, 1), batch_size=2, pool_batch_size=2, steps=9)
        >>> method, logits = acr(info), jnp.log(jnp.array([[0.999, 0.001], [0.9, 0.1]]))
        >>> extras = {"has_label": jnp.zeros(2, bool), "second_logits": ByView(*[logits] * 3)}
        >>> _, targets = method.update(method.init(), logits, jnp.arange(2), 0, **extras)
        >>> targets.probs.argmax(1).tolist()
        [0, 1]
    """
    period = min(_LONGEST_PERIOD, max(1, info.steps // _FEWEST_PERIODS))

    def init() -> AcrState:
        return AcrState(label_prior(info), uniform(info), jnp.zeros(3), jnp.float32(strength))

    def adjusted_targets(logits: jax.Array, own_logits: jax.Array, offset: jax.Array) -> Targets:
        adjusted, own = jax.nn.softmax(logits - offset), jax.nn.softmax(own_logits)
        mask = jnp.maximum(adjusted.max(-1), own.max(-1)) >= threshold
        return hard_targets(adjusted.argmax(-1), mask, info.num_classes)

    def update(
        state: AcrState,
        weak_logits: jax.Array,
        indices: jax.Array,
        step: jax.Array,
        *,
        has_label: jax.Array,
        second_logits: ByView,
    ) -> tuple[AcrState, Targets]:
        is_warm = step >= _WARM_UP_PERIODS * period
        begins = is_warm & (step % period == 0)
        adapted = strength * jax.nn.softmax(state.distances / period)[0]
        state = state._replace(
            strength=jnp.where(begins, adapted, state.strength),
            distances=jnp.where(begins, 0, state.distances),
        )
        offset = state.strength * jnp.log(state.label_prior)
        targets = adjusted_targets(weak_logits, weak_logits, offset)

        balanced = jax.nn.softmax(second_logits.weak)
        counted = is_warm & (balanced.max(-1) >= threshold) & ~has_label
        counts = jnp.zeros(info.num_classes).at[balanced.argmax(-1)].add(counted)
        pool_prior = averaged(state.pool_prior, counts / jnp.maximum(counts.sum(), 1), momentum)
        distances = state.distances + _distances(pool_prior, state.label_prior)
        return state._replace(
            pool_prior=jnp.where(counted.any(), pool_prior, state.pool_prior),
            distances=jnp.where(counted.any(), distances, state.distances),
        ), targets

    def loss(
        state: AcrState,
        targets: Targets,
        step: jax.Array,
        *,
        labels: jax.Array,
        logits: ByView,
        second_logits: ByView,
        unlabeled_weight: float,
    ) -> jax.Array:
        offset = strength * jnp.log(state.label_prior)
        shifted = second_logits.labeled + offset
        labeled = optax.softmax_cross_entropy_with_integer_labels(shifted, labels)
        own = adjusted_targets(logits.weak, second_logits.weak, offset)
        pool = optax.softmax_cross_entropy(second_logits.strong, own.probs[None])
        return labeled.mean() + unlabeled_weight * jnp.mean(own.weights * pool)

    return Method(
        init,
        update,
        diagnostics=lambda state: {"pool_prior": state.pool_prior, "strength": state.strength},
        loss=loss,
        predict=lambda state, logits, *, second_logits: second_logits,
        second_head=True,
        strong_views=2,
        corrects_prior=True,
    )


def _distances(estimate: jax.Array, prior: jax.Array) -> jax.Array:
    """(KL(e‖x) + KL(x‖e)) / 2, for x the prior, uniform, and the prior with its ranks reversed."""
    order = jnp.argsort(prior)
    reverse = prior.at[order].set(prior[order[::-1]])
    anchors = jnp.stack([prior, jnp.full_like(prior, 1 / len(prior)), reverse])
    return ((estimate - anchors) * (safe_log(estimate) - jnp.log(anchors))).sum(-1) / 2
