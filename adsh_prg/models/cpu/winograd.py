"""3 × 3 convolution for the CPU, by Winograd's F(4 × 4, 3 × 3) (Lavin and Gray, CVPR 2016).

Each 6 × 6 tile of the input gives 4 × 4 outputs from 36 products per pair of channels, where the
direct sum needs 144. All of it is matrix products, which XLA:CPU runs near the peak, over chunks
of images that stay in the cache.
"""

import math

import jax
import jax.numpy as jnp
import numpy as np

_OUTPUTS, _INPUTS = 4, 6  # a tile's side
_POINTS = (0, 0.625, -0.625, 1.5, -1.5)  # far less rounding error than 0, ±1, ±2
_CHUNK_VALUES = 2**18


def _evaluation(terms: int) -> np.ndarray:
    """Evaluates a polynomial at the points and at infinity."""
    return np.vstack([np.vander(_POINTS, terms, increasing=True), np.eye(terms)[-1]])


_OUTPUT_MAP, _KERNEL_MAP, _INPUT_MAP = (
    np.kron(matrix, matrix).astype(np.float32)
    for matrix in (_evaluation(_OUTPUTS), _evaluation(3), np.linalg.inv(_evaluation(_INPUTS)).T)
)


@jax.jit
def convolve(x: jax.Array, kernel: jax.Array) -> jax.Array:
    """[N, H, W, C] and [3, 3, C, O] -> [N, H, W, O], with stride 1 and zero padding."""
    count, height, width, _ = x.shape
    rows, columns = math.ceil(height / _OUTPUTS), math.ceil(width / _OUTPUTS)
    spectrum = (_KERNEL_MAP @ kernel.reshape(9, -1)).reshape(-1, *kernel.shape[2:])

    def convolve_chunk(images: jax.Array) -> jax.Array:
        products = _transform(_INPUT_MAP, images, _INPUTS) @ spectrum
        tiles = jnp.matmul(_OUTPUT_MAP.T, products.reshape(len(products), -1))
        tiles = tiles.reshape(_OUTPUTS, _OUTPUTS, len(images), rows, columns, -1)
        joined = tiles.transpose(2, 3, 0, 4, 1, 5)
        joined = joined.reshape(len(images), rows * _OUTPUTS, columns * _OUTPUTS, -1)
        return joined[:, :height, :width]

    return jax.lax.map(convolve_chunk, *chunked(x)).reshape(count, height, width, -1)


@jax.jit
def kernel_gradient(x: jax.Array, cotangent: jax.Array) -> jax.Array:
    channels = (x.shape[-1], cotangent.shape[-1])

    def add_chunk(total: jax.Array, chunk: list[jax.Array]) -> tuple[jax.Array, None]:
        inputs = _transform(_INPUT_MAP, chunk[0], _INPUTS)
        outputs = _transform(_OUTPUT_MAP, chunk[1], _OUTPUTS)
        return total + jnp.einsum("ptc,pto->pco", inputs, outputs), None

    chunks = chunked(x, cotangent)
    spectrum, _ = jax.lax.scan(add_chunk, jnp.zeros((_INPUTS**2, *channels), x.dtype), chunks)
    return jnp.matmul(_KERNEL_MAP.T, spectrum.reshape(len(spectrum), -1)).reshape(3, 3, *channels)


def _transform(matrix: np.ndarray, images: jax.Array, side: int) -> jax.Array:
    """Cuts tiles of `side`, centred on the output tiles, and maps each: [36, tiles, C]."""
    _, height, width, channels = images.shape
    margin = (side - _OUTPUTS) // 2
    edges = [(margin, margin + -size % _OUTPUTS) for size in (height, width)]
    tiles = jnp.pad(images, [(0, 0), *edges, (0, 0)])
    tiles = jnp.stack([tiles[:, :, j : j + width : _OUTPUTS] for j in range(side)])
    tiles = jnp.stack([tiles[:, :, i : i + height : _OUTPUTS] for i in range(side)])
    return (matrix @ tiles.reshape(side**2, -1)).reshape(len(matrix), -1, channels)


def chunked(*batches: jax.Array) -> list[jax.Array]:
    """Cuts batches of one length alike: [N, ...] -> [chunks, N / chunks, ...]."""
    count = len(batches[0])
    most = max(1, _CHUNK_VALUES * count // max(batch.size for batch in batches))
    size = max(size for size in range(1, most + 1) if count % size == 0)
    return [batch.reshape(count // size, size, *batch.shape[1:]) for batch in batches]
