"""2 × 2 maximum pooling, as slices: XLA:CPU's own backward pass for it is slow."""

import functools

import jax
import jax.numpy as jnp


@jax.custom_vjp
def halve_on_cpu(x: jax.Array) -> jax.Array:
    """[N, H, W, C] -> [N, H // 2, W // 2, C]. Equal maxima share their gradient."""
    return functools.reduce(jnp.maximum, _corners(x))


def _corners(x: jax.Array) -> list[jax.Array]:
    height, width = (side - side % 2 for side in x.shape[1:3])
    return [x[:, row:height:2, column:width:2] for row in (0, 1) for column in (0, 1)]


def _forward(x: jax.Array) -> tuple[jax.Array, tuple[jax.Array, jax.Array]]:
    largest = halve_on_cpu(x)
    return largest, (x, largest)


def _backward(saved: tuple[jax.Array, jax.Array], cotangent: jax.Array) -> tuple[jax.Array]:
    x, largest = saved
    count, rows, columns, channels = largest.shape
    shares = cotangent / sum((corner == largest).astype(x.dtype) for corner in _corners(x))
    windows = x[:, : 2 * rows, : 2 * columns].reshape(count, rows, 2, columns, 2, channels)
    gradient = jnp.where(windows == largest[:, :, None, :, None], shares[:, :, None, :, None], 0)
    gradient = gradient.reshape(count, 2 * rows, 2 * columns, channels)
    return (jnp.pad(gradient, [(0, 0), (0, x.shape[1] % 2), (0, x.shape[2] % 2), (0, 0)]),)


halve_on_cpu.defvjp(_forward, _backward)
