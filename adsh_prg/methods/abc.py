"""ABC (Lee, Shin and Kim, NeurIPS 2021): a second head that learns from a balanced sample."""

import jax
import jax.numpy as jnp
import optax

from adsh_prg.methods.fixmatch import fixmatch
from adsh_prg.methods.interface import ByView, Info, Method, Targets

_LONGEST_STAIR, _FEWEST_STAIRS = 500, 500  # the authors' 250,000 steps have 500 stairs of 500


def abc(info: Info, threshold: float = 0.95) -> Method:
    """FixMatch on two strong views, and a second head on the same features, which alone predicts.

    With π the label prior, b_k = min π / π_k, f the share of the run that is done, p′ the second
    head's weak softmax and k = argmax p′, the second head adds these to the loss:

        mean of Bernoulli(b_y) · CE(labelled view, y)
        λ · mean of [max p′ ≥ τ] · Bernoulli(1 − f · (1 − b_k)) · Σ_views CE(strong view, p′)

    Paper: https://arxiv.org/abs/2110.10368

    Example:
        >>> info = Info(2, 2, label_counts=(9, 1), batch_size=2, pool_batch_size=2, steps=9)
        >>> method, first, second = abc(info), jnp.array([[3.0, 0.0]]), jnp.array([[0.0, 1.0]])
        >>> method.predict(method.init(), first, second_logits=second).argmax(1).tolist()
        [1]
    """
    stair = min(_LONGEST_STAIR, max(1, info.steps // _FEWEST_STAIRS))

    def init() -> jax.Array:
        """b, as data rather than a constant, so that splits share a step."""
        counts = jnp.maximum(jnp.array(info.label_counts, jnp.float32), 1)
        return counts.min() / counts

    def loss(
        balance: jax.Array,
        targets: Targets,
        step: jax.Array,
        *,
        key: jax.Array,
        labels: jax.Array,
        second_logits: ByView,
        unlabeled_weight: float,
    ) -> jax.Array:
        labeled_key, pool_key = jax.random.split(key)
        kept = jax.random.bernoulli(labeled_key, balance[labels])
        labeled = optax.softmax_cross_entropy_with_integer_labels(second_logits.labeled, labels)

        probs, done = jax.nn.softmax(second_logits.weak), step // stair * stair / info.steps
        drawn = jax.random.bernoulli(pool_key, 1 - done * (1 - balance[probs.argmax(-1)]))
        accepted = drawn & (probs.max(-1) >= threshold)
        pool = sum(optax.softmax_cross_entropy(view, probs) for view in second_logits.strong)
        return jnp.mean(kept * labeled) + unlabeled_weight * jnp.mean(accepted * pool)

    def predict(balance: jax.Array, logits: jax.Array, *, second_logits: jax.Array) -> jax.Array:
        return second_logits

    return fixmatch(info, threshold)._replace(
        init=init, loss=loss, predict=predict, second_head=True, strong_views=2
    )
