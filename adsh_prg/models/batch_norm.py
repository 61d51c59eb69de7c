"""BatchNorm fused with its activation. Statistics are float32 whatever the input is."""

import functools

import flax.linen as nn
import jax
import jax.numpy as jnp

EPSILON = 1e-5


class NormAct(nn.Module):
    """BatchNorm, then a leaky ReLU. A slope of 1 is no activation.

    In training, `batch_stats` receives this batch's own statistics, across `axis_name`. Averaging
    them over time is the caller's choice.
    """

    slope: float
    axis_name: str | None = None

    @nn.compact
    def __call__(self, x: jax.Array, train: bool) -> jax.Array:
        shape = x.shape[-1:]
        scale = self.param("scale", nn.initializers.ones, shape)
        bias = self.param("bias", nn.initializers.zeros, shape)
        mean = self.variable("batch_stats", "mean", jnp.zeros, shape)
        var = self.variable("batch_stats", "var", jnp.ones, shape)
        if not train:
            return _normalize(self.slope, x, mean.value, var.value, scale, bias)
        mean.value, var.value = batch_moments(x, self.axis_name)
        return _normalize_batch(self.axis_name, self.slope, x, mean.value, var.value, scale, bias)


def batch_moments(x: jax.Array, axis_name: str | None) -> tuple[jax.Array, jax.Array]:
    """Each channel's mean and variance over the global batch, without gradient."""
    values = jax.lax.stop_gradient(x).astype(jnp.float32)
    mean, square = _across(axis_name, _means(values, jnp.square(values)))
    return mean, jnp.maximum(square - jnp.square(mean), 0)


def _means(*arrays: jax.Array) -> jax.Array:
    return jnp.stack([array.reshape(-1, array.shape[-1]).mean(0) for array in arrays])


def _across(axis_name: str | None, means: jax.Array) -> jax.Array:
    return means if axis_name is None else jax.lax.pmean(means, axis_name)


def _affine(
    x: jax.Array, mean: jax.Array, var: jax.Array, scale: jax.Array, bias: jax.Array
) -> jax.Array:
    return (x - mean) * (scale * jax.lax.rsqrt(var + EPSILON)) + bias


def _normalize(slope: float, x: jax.Array, *terms: jax.Array) -> jax.Array:
    return nn.leaky_relu(_affine(x, *terms), slope).astype(x.dtype)


@functools.partial(jax.custom_vjp, nondiff_argnums=(0, 1))
def _normalize_batch(axis_name: str | None, slope: float, *arguments: jax.Array) -> jax.Array:
    """As `_normalize`, but the gradient of x includes its path through the batch's statistics.

    Autodiff would keep several float32 arrays of x's size, and pass over each. This keeps x.
    """
    return _normalize(slope, *arguments)


def _forward(
    axis_name: str | None, slope: float, *arguments: jax.Array
) -> tuple[jax.Array, tuple[jax.Array, ...]]:
    y = _normalize(slope, *arguments)
    return y, (y, *arguments)


def _backward(
    axis_name: str | None, slope: float, saved: tuple[jax.Array, ...], cotangent: jax.Array
) -> tuple[jax.Array | None, ...]:
    y, x, mean, var, scale, _ = saved
    inverse_std = jax.lax.rsqrt(var + EPSILON)
    gradient = cotangent.astype(jnp.float32) * jnp.where(y > 0, 1, slope)
    plain, weighted = _means(gradient, gradient * x)
    own = jnp.stack([plain, (weighted - mean * plain) * inverse_std])
    offset, tilt = _across(axis_name, own)
    x_gradient = scale * inverse_std * (gradient - offset - (x - mean) * (inverse_std * tilt))
    bias_gradient, scale_gradient = own * (x.size // x.shape[-1])
    return x_gradient.astype(x.dtype), None, None, scale_gradient, bias_gradient


_normalize_batch.defvjp(_forward, _backward)
