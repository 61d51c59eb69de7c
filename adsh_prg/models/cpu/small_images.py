"""3 × 3 convolution and pooling for small images on a CPU, with the pixels' axes first.

In the layout [H, W, N, C], Winograd's transform of a whole side, with its padding and its tiles,
is one product with a small matrix. So nothing is gathered or transposed, and a layer and its
gradients are only matrix products. F(6 × 6, 3 × 3) needs a fifth of the direct sum's.
"""

import functools
import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

LONGEST_SIDE = 48  # The transforms' cost for each pixel grows with it.
_LONGEST_TILE, _POINTS = 6, (0, 1, -1, 0.5, -0.5, 2, -2)
_MOST_AT_ONCE = 48  # pixels that one matrix transforms in both directions

Pair = tuple[jax.Array, jax.Array]


class _Transforms(NamedTuple):
    """Along one side."""

    image: np.ndarray  # [points, side]
    kernel: np.ndarray  # [points, 3]
    output: np.ndarray  # [side, points]


@jax.custom_vjp
def convolve(x: jax.Array, kernel: jax.Array) -> jax.Array:
    """[H, W, N, C] and [3, 3, C, O] -> [H, W, N, O], with zero padding."""
    return _convolve_forward(x, kernel)[0]


def _convolve_forward(x: jax.Array, kernel: jax.Array) -> tuple[jax.Array, Pair]:
    down, across = map(_transforms, x.shape[:2])
    images = _mapped(down.image, across.image, x)
    kernels = _mapped(down.kernel, across.kernel, kernel)
    return _mapped(down.output, across.output, images @ kernels), (images, kernels)


def _convolve_backward(saved: Pair, cotangent: jax.Array) -> Pair:
    """As autodiff would have it, but XLA:CPU is slow where a product's left side is transposed."""
    (images, kernels), (down, across) = saved, map(_transforms, cotangent.shape[:2])
    outputs = _mapped(down.output.T, across.output.T, cotangent)
    by_kernels = jax.lax.optimization_barrier(images.swapaxes(2, 3)) @ outputs
    return (
        _mapped(down.image.T, across.image.T, outputs @ kernels.swapaxes(2, 3)),
        _mapped(down.kernel.T, across.kernel.T, by_kernels),
    )


convolve.defvjp(_convolve_forward, _convolve_backward)


@functools.cache
def _transforms(side: int) -> _Transforms:
    padded, images, kernels, outputs = np.eye(side + 2, side, -1), [], [], []
    for tile in np.array_split(np.arange(side), math.ceil(side / _LONGEST_TILE)):
        size = len(tile)
        window = padded[tile[0] : tile[0] + size + 2]
        images.append(np.linalg.inv(_evaluation(size + 2, size + 2)).T @ window)
        kernels.append(_evaluation(size + 2, 3))
        outputs.append(np.eye(side)[:, tile] @ _evaluation(size + 2, size).T)
    matrices = np.vstack(images), np.vstack(kernels), np.hstack(outputs)
    return _Transforms(*(matrix.astype(np.float32) for matrix in matrices))


def _evaluation(points: int, terms: int) -> np.ndarray:
    """Evaluates a polynomial at so many points, of which the last is infinity."""
    return np.vstack([np.vander(_POINTS[: points - 1], terms, increasing=True), np.eye(terms)[-1]])


def _mapped(down: np.ndarray, across: np.ndarray, x: jax.Array) -> jax.Array:
    """Multiplies the first axis by `down`, and the second by `across`."""
    height, width, *rest = x.shape
    shape = len(down), len(across), *rest
    if min(height * width, len(down) * len(across)) <= _MOST_AT_ONCE:
        return jnp.matmul(np.kron(down, across), x.reshape(height * width, -1)).reshape(shape)
    rows = (down @ x.reshape(height, -1)).reshape(len(down), width, -1)
    return (jnp.broadcast_to(across, (len(down), *across.shape)) @ rows).reshape(shape)


@jax.custom_vjp
def halve(x: jax.Array) -> jax.Array:
    """[H, W, N, C] -> [H // 2, W // 2, N, C], by maxima. Equal ones share their gradient."""
    return functools.reduce(jnp.maximum, _corners(x))


def _corners(x: jax.Array) -> list[jax.Array]:
    height, width = (side - side % 2 for side in x.shape[:2])
    return [x[row:height:2, column:width:2] for row in (0, 1) for column in (0, 1)]


def _halve_forward(x: jax.Array) -> tuple[jax.Array, Pair]:
    largest = halve(x)
    return largest, (x, largest)


def _halve_backward(saved: Pair, cotangent: jax.Array) -> tuple[jax.Array]:
    x, largest = saved
    rows, columns, *rest = largest.shape
    shares = cotangent / sum((corner == largest).astype(x.dtype) for corner in _corners(x))
    windows = x[: 2 * rows, : 2 * columns].reshape(rows, 2, columns, 2, *rest)
    gradient = jnp.where(windows == largest[:, None, :, None], shares[:, None, :, None], 0)
    gradient = gradient.reshape(2 * rows, 2 * columns, *rest)
    return (jnp.pad(gradient, [(0, len(x) % 2), (0, x.shape[1] % 2), (0, 0), (0, 0)]),)


halve.defvjp(_halve_forward, _halve_backward)
