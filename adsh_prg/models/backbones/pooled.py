"""The layout of cifar10-airbench (Jordan, 2024): a fixed whitening layer and three blocks."""

import functools
from collections.abc import Sequence
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np

from adsh_prg.models.backbones.whitened import cosine_filters
from adsh_prg.models.batch_norm import batch_moments
from adsh_prg.models.convolution import Conv, runs_on_cpu
from adsh_prg.models.cpu import small_images
from adsh_prg.models.cpu.pooling import halve_on_cpu
from adsh_prg.models.network import Network, Outputs

_CHANNELS = (32, 64, 128)  # of each block, at width 1
_RELU = 0.0  # as a slope
_NOISE_VARIANCE = 0.008  # of standardised pixels; a fainter component is hardly amplified


class PooledNet(Network):
    """Three blocks of `depth` 3 × 3 convolutions, with 32, 64 and 128 times `width` channels.

    A 2 × 2 maximum follows a block's first convolution. Where two or more come after that, a
    skip connection passes over them.
    """

    depth: int = 2
    width: int = 1

    @nn.compact
    def __call__(self, images: jax.Array, train: bool) -> Outputs:
        is_small = runs_on_cpu(images) and max(images.shape[1:3]) <= small_images.LONGEST_SIDE
        convolution = functools.partial(Conv, kernel_init=_near_identity, pixels_first=is_small)
        if is_small:  # This way, float32 is faster than bfloat16.
            x = PatchWhitening(self.axis_name, axes=(0, 1))(images.transpose(1, 2, 0, 3), train)
        else:
            x = PatchWhitening(self.axis_name)(images, train).astype(self.dtype)
        for channels in _CHANNELS:
            features = channels * self.width
            x = _halved(convolution(features)(x), is_small)
            x = skipped = self.norm(x, train, _RELU)
            for _ in range(self.depth - 1):
                x = self.norm(convolution(features)(x), train, _RELU)
            if self.depth > 2:
                x += skipped
        return self.head(x.mean((0, 1)) if is_small else x)


class PatchWhitening(nn.Module):
    """The cosine components of the 2 × 2 patch at each pixel, scaled to a variance of about 1.

    Each stands once with each sign, so that the ReLU loses nothing. No parameter learns here,
    which spares the first convolution half of its backward pass.
    """

    axis_name: str | None = None
    axes: tuple[int, int] = (1, 2)  # of the rows and the columns

    @nn.compact
    def __call__(self, images: jax.Array, train: bool) -> jax.Array:
        rows, columns, colours = *self.axes, images.shape[-1]
        below = _shifted(images, rows)
        corners = [images, _shifted(images, columns), below, _shifted(below, columns)]
        filters = cosine_filters(colours).reshape(4 * colours, -1).astype(np.float32)
        components = jnp.matmul(jnp.concatenate(corners, -1), filters, precision="highest")

        mean = self.variable("batch_stats", "mean", jnp.zeros, len(filters))
        var = self.variable("batch_stats", "var", jnp.ones, len(filters))
        if train:
            mean.value, var.value = batch_moments(components, self.axis_name)
        whitened = (components - mean.value) * jax.lax.rsqrt(var.value + _NOISE_VARIANCE)
        return nn.relu(jnp.concatenate([whitened, -whitened], -1))


def _shifted(x: jax.Array, axis: int) -> jax.Array:
    """Each pixel's next one. The last repeats."""
    return jnp.concatenate([jax.lax.slice_in_dim(x, at, None, axis=axis) for at in (1, -1)], axis)


def _halved(x: jax.Array, pixels_first: bool) -> jax.Array:
    if min(x.shape[:2] if pixels_first else x.shape[1:3]) < 2:
        return x
    if pixels_first:
        return small_images.halve(x)
    return halve_on_cpu(x) if runs_on_cpu(x) else nn.max_pool(x, (2, 2), (2, 2))


def _near_identity(key: jax.Array, shape: Sequence[int], dtype: Any = jnp.float32) -> jax.Array:
    """The first filters each pass one channel on, and the others are random. All have length 1."""
    size, _, channels, features = shape
    passing = np.zeros(shape, np.float32)
    passing[size // 2, size // 2] = np.eye(channels, features)
    drawn = jax.random.uniform(key, shape, dtype, -1, 1) * (3 / (size**2 * channels)) ** 0.5
    return jnp.where(np.arange(features) < channels, passing, drawn)
