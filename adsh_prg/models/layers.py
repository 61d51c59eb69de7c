"""The layers that the networks share."""

from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp

LEAKY_SLOPE = 0.1
EPSILON = 1e-5


class Network(nn.Module):
    """Settings common to all networks. Parameters are float32 whatever the `dtype`."""

    num_classes: int
    dtype: Any = jnp.float32
    axis_name: str | None = None  # the mapped axis that batch statistics span

    def norm(self, x: jax.Array, train: bool, slope: float = LEAKY_SLOPE) -> jax.Array:
        return NormAct(slope, self.axis_name)(x, train)

    def head(self, features: jax.Array) -> jax.Array:
        """Averages any spatial axes and maps to logits, in float32."""
        pooled = features.mean(tuple(range(1, features.ndim - 1)), dtype=jnp.float32)
        initializer = nn.initializers.glorot_uniform()
        return nn.Dense(self.num_classes, kernel_init=initializer, name="head")(pooled)


class Conv(nn.Module):
    """A square convolution without bias, padded by half its size on every side."""

    features: int
    size: int = 3
    stride: int = 1

    @nn.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        he_normal = nn.initializers.variance_scaling(2.0, "fan_out", "normal")
        kernel = self.param("kernel", he_normal, (self.size, self.size, x.shape[-1], self.features))
        return convolve(x, kernel, self.stride)


def convolve(x: jax.Array, kernel: jax.Array, stride: int = 1) -> jax.Array:
    padding = [(len(kernel) // 2, len(kernel) // 2)] * 2
    layout = ("NHWC", "HWIO", "NHWC")
    return jax.lax.conv_general_dilated(
        x, kernel.astype(x.dtype), (stride, stride), padding, dimension_numbers=layout
    )


class NormAct(nn.Module):
    """BatchNorm, then a leaky ReLU. A slope of 1 is no activation.

    In training, `batch_stats` receives this batch's own float32 statistics. Averaging them over
    time is the caller's choice.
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
        if train:
            mean.value, var.value = moments(x, self.axis_name)
        return normalize(x, mean.value, var.value, scale, bias, self.slope)


def moments(x: jax.Array, axis_name: str | None) -> tuple[jax.Array, jax.Array]:
    x = x.astype(jnp.float32).reshape(-1, x.shape[-1])
    mean, square = x.mean(0), jnp.square(x).mean(0)
    if axis_name is not None:
        mean, square = jax.lax.pmean(jnp.stack([mean, square]), axis_name)
    return mean, jnp.maximum(square - jnp.square(mean), 0)


def normalize(
    x: jax.Array, mean: jax.Array, var: jax.Array, scale: jax.Array, bias: jax.Array, slope: float
) -> jax.Array:
    y = (x - mean) * (scale * jax.lax.rsqrt(var + EPSILON)) + bias
    return nn.leaky_relu(y, slope).astype(x.dtype)
