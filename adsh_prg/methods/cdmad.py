"""CDMAD (Lee and Kim, CVPR 2024): the logits of a blank image measure the classifier's bias."""

import jax
import jax.numpy as jnp

from adsh_prg.methods.interface import ByView, Forward, Info, Method, Targets

_LONGEST_WARM_UP, _AUTHORS_STEPS = 50_500, 250_000


def cdmad(info: Info, batch_statistics: bool = True) -> Method:
    """Soft targets softmax(z − b) for two strong views, with no threshold. It predicts z − b too.

    b is the logits of an input of ones, after scaling. The targets leave it out during a warm-up.
    In training, the authors normalise the blank image by its own `batch_statistics`; here it does
    not also move the running ones.

    Paper: https://arxiv.org/abs/2403.10391

    Example:
        >>> info = Info(2, 2, label_counts=(9, 1), batch_size=2, pool_batch_size=2, steps=9)
        >>> biased = lambda inputs: inputs + jnp.array([3.0, 0.0])
        >>> inputs = jnp.array([[0.0, 1.0]])
        >>> cdmad(info).predict((), biased(inputs), inputs=inputs, forward=biased).tolist()
        [[-1.0, 0.0]]
    """
    warm_up = min(_LONGEST_WARM_UP, info.steps * _LONGEST_WARM_UP // _AUTHORS_STEPS)

    def update(
        state: tuple[()],
        weak_logits: jax.Array,
        indices: jax.Array,
        step: jax.Array,
        *,
        inputs: ByView,
        forward: Forward,
    ) -> tuple[tuple[()], Targets]:
        bias = jnp.where(step >= warm_up, forward(_blank(inputs.weak), batch_statistics), 0)
        return state, Targets(jax.nn.softmax(weak_logits - bias), jnp.ones(len(weak_logits)))

    def predict(
        state: tuple[()], logits: jax.Array, *, inputs: jax.Array, forward: Forward
    ) -> jax.Array:
        return logits - forward(_blank(inputs))

    return Method(tuple, update, predict=predict, strong_views=2, corrects_prior=True)


def _blank(inputs: jax.Array) -> jax.Array:
    return jnp.ones((1, *inputs.shape[1:]), inputs.dtype)
