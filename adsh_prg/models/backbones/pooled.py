"""The layout of cifar10-airbench (Jordan, 2024): a fixed whitening layer and three blocks."""

from collections.abc import Sequence
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np

from adsh_prg.models.backbones.whitened import cosine_filters
from adsh_prg.models.batch_norm import batch_moments
from adsh_prg.models.convolution import Conv, runs_on_cpu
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
        x = PatchWhitening(self.axis_name)(images, train).astype(self.dtype)
        for channels in _CHANNELS:
            features = channels * self.width
            x = _halved(Conv(features, kernel_init=_near_identity)(x))
            x = skipped = self.norm(x, train, _RELU)
            for _ in range(self.depth - 1):
                x = self.norm(Conv(features, kernel_init=_near_identity)(x), train, _RELU)
            if self.depth > 2:
                x += skipped
        return self.head(x)


class PatchWhitening(nn.Module):
    """The cosine components of the 2 × 2 patch at each pixel, scaled to a variance of about 1.

    Each stands once with each sign, so that the ReLU loses nothing. No parameter learns here,
    which spares the first convolution half of its backward pass.
    """

    axis_name: str | None = None

    @nn.compact
    def __call__(self, images: jax.Array, train: bool) -> jax.Array:
        _, height, width, colours = images.shape
        padded = jnp.concatenate([images, images[:, -1:]], 1)
        padded = jnp.concatenate([padded, padded[:, :, -1:]], 2)
        corners = [padded[:, i : i + height, j : j + width] for i in (0, 1) for j in (0, 1)]
        filters = cosine_filters(colours).reshape(4 * colours, -1).astype(np.float32)
        components = jnp.matmul(jnp.concatenate(corners, -1), filters, precision="highest")

        mean = self.variable("batch_stats", "mean", jnp.zeros, len(filters))
        var = self.variable("batch_stats", "var", jnp.ones, len(filters))
        if train:
            mean.value, var.value = batch_moments(components, self.axis_name)
        whitened = (components - mean.value) * jax.lax.rsqrt(var.value + _NOISE_VARIANCE)
        return nn.relu(jnp.concatenate([whitened, -whitened], -1))


def _halved(x: jax.Array) -> jax.Array:
    if min(x.shape[1:3]) < 2:
        return x
    return halve_on_cpu(x) if runs_on_cpu(x) else nn.max_pool(x, (2, 2), (2, 2))


def _near_identity(key: jax.Array, shape: Sequence[int], dtype: Any = jnp.float32) -> jax.Array:
    """The first filters each pass one channel on, and the others are random. All have length 1."""
    size, _, channels, features = shape
    passing = np.zeros(shape, np.float32)
    passing[size // 2, size // 2] = np.eye(channels, features)
    drawn = jax.random.uniform(key, shape, dtype, -1, 1) * (3 / (size**2 * channels)) ** 0.5
    return jnp.where(np.arange(features) < channels, passing, drawn)
