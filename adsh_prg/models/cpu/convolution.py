"""The plain convolution, and the forms of it that XLA:CPU runs faster."""

import functools

import jax
import jax.numpy as jnp

from adsh_prg.models.cpu import winograd

# Below these, Winograd's transforms cost more than they save.
_WINOGRAD_SIDE, _WINOGRAD_FORWARD_CHANNELS, _WINOGRAD_GRADIENT_CHANNELS = 7, 64, 16


def convolve(x: jax.Array, kernel: jax.Array, stride: int) -> jax.Array:
    padding = [(len(kernel) // 2, len(kernel) // 2)] * 2
    layout = ("NHWC", "HWIO", "NHWC")
    return jax.lax.conv_general_dilated(
        x, kernel.astype(x.dtype), (stride, stride), padding, dimension_numbers=layout
    )


def convolve_patches(x: jax.Array, kernel: jax.Array, stride: int) -> jax.Array:
    """As `convolve`, in one matrix product."""
    return _patches(x, len(kernel), stride) @ kernel.reshape(-1, kernel.shape[-1])


def _patches(x: jax.Array, size: int, stride: int) -> jax.Array:
    """[N, H, W, C] -> [N, H / stride, W / stride, size² · C]."""
    _, height, width, _ = x.shape
    padded = jnp.pad(x, [(0, 0), (size // 2,) * 2, (size // 2,) * 2, (0, 0)])
    shifted = [
        padded[:, row : row + height : stride, column : column + width : stride]
        for row in range(size)
        for column in range(size)
    ]
    return jnp.concatenate(shifted, -1)


@functools.partial(jax.custom_vjp, nondiff_argnums=(2,))
def convolve_on_cpu(x: jax.Array, kernel: jax.Array, stride: int) -> jax.Array:
    """As `convolve`, with the kernel's gradient as matrix products: XLA:CPU's own is slow."""
    if _suits_winograd(x, kernel, stride, _WINOGRAD_FORWARD_CHANNELS):
        return winograd.convolve(x, kernel)
    return convolve(x, kernel, stride)


def _backward(
    stride: int, saved: tuple[jax.Array, jax.Array], cotangent: jax.Array
) -> tuple[jax.Array, jax.Array]:
    x, kernel = saved
    if stride == 1:
        x_gradient = convolve_on_cpu(cotangent, kernel[::-1, ::-1].swapaxes(2, 3), 1)
    else:
        (x_gradient,) = jax.linear_transpose(lambda x: convolve(x, kernel, stride), x)(cotangent)
    if _suits_winograd(x, kernel, stride, _WINOGRAD_GRADIENT_CHANNELS):
        return x_gradient, winograd.kernel_gradient(x, cotangent)
    return x_gradient, _kernel_gradient(x, cotangent, len(kernel), stride).reshape(kernel.shape)


convolve_on_cpu.defvjp(
    lambda x, kernel, stride: (convolve_on_cpu(x, kernel, stride), (x, kernel)), _backward
)


def _suits_winograd(x: jax.Array, kernel: jax.Array, stride: int, channels: int) -> bool:
    large_enough = min(x.shape[1:3]) >= _WINOGRAD_SIDE and min(kernel.shape[2:]) >= channels
    return len(kernel) == 3 and stride == 1 and large_enough


def _kernel_gradient(x: jax.Array, cotangent: jax.Array, size: int, stride: int) -> jax.Array:
    """The product of the input's patches with the cotangent, over chunks that stay in the cache."""
    channels, features = x.shape[-1], cotangent.shape[-1]

    def add_chunk(total: jax.Array, chunk: list[jax.Array]) -> tuple[jax.Array, None]:
        patches = _patches(chunk[0], size, stride).reshape(-1, len(total))
        return total + patches.T @ chunk[1].reshape(-1, features), None

    chunks = winograd.chunked(x, cotangent)
    return jax.lax.scan(add_chunk, jnp.zeros((size**2 * channels, features), x.dtype), chunks)[0]
