"""Square convolutions without bias, padded by half their size on every side."""

import flax.linen as nn
import jax
import jax.numpy as jnp

from adsh_prg.models.cpu import small_images
from adsh_prg.models.cpu.convolution import convolve, convolve_on_cpu, convolve_patches
from adsh_prg.models.network import HE_FAN_OUT

# On outputs this small, XLA:CPU's convolution is up to 100 times slower than a matrix product.
_TINY_SIDE = 4


def runs_on_cpu(x: jax.Array) -> bool:
    """Whether the layers in `models.cpu` suit this input."""
    on_cpu = jax.default_backend() == "cpu" and x.dtype == jnp.float32
    # An exported model has a symbolic batch size, and must suit every platform.
    return on_cpu and isinstance(x.shape[0], int)


class Conv(nn.Module):
    features: int
    size: int = 3
    stride: int = 1
    kernel_init: nn.initializers.Initializer = HE_FAN_OUT
    pixels_first: bool = False  # whether it reads [H, W, N, C], as `small_images` does

    @nn.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        shape = (self.size, self.size, x.shape[-1], self.features)
        kernel = self.param("kernel", self.kernel_init, shape)
        if self.pixels_first:
            return small_images.convolve(x, kernel)
        if not runs_on_cpu(x):
            return convolve(x, kernel, self.stride)
        is_tiny = min(x.shape[1:3]) <= _TINY_SIDE * self.stride
        return (convolve_patches if is_tiny else convolve_on_cpu)(x, kernel, self.stride)
