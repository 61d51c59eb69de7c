"""How raw inputs are scaled for a network. Each is fitted once, and kept with the weights."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, Self, get_args

import jax
import jax.numpy as jnp
import numpy as np

_NORMAL_QUARTILES = 1.349
_KNEE, _REACH = 2, 8  # in spreads
_SHORT = 16  # Vectors of about this many features, or fewer, keep most of their length.
_RIDGE = 3  # times the mean variance; directions below that are left almost alone

View = Callable[[jax.Array, jax.Array], jax.Array]


class Standard(NamedTuple):
    """By the mean and the standard deviation of each channel or feature."""

    mean: np.ndarray  # [C]
    std: np.ndarray  # [C]

    @classmethod
    def fit(cls, chunks: Callable[[], Iterable[np.ndarray]]) -> Self:
        def channel_means(transform: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
            sums, count = np.float64(0), 0
            for chunk in chunks():
                flat = chunk.reshape(-1, chunk.shape[-1])
                sums, count = sums + transform(flat).sum(0, np.float64), count + len(flat)
            return np.asarray(sums / count)

        mean = channel_means(lambda values: values).astype(np.float32)
        std = np.sqrt(channel_means(lambda values: np.square(values - mean))).astype(np.float32)
        return cls(mean, np.where(std > 0, std, 1))

    def __call__(self, inputs: jax.Array) -> jax.Array:
        return (inputs.astype(jnp.float32) - self.mean) / self.std

    def view(self, view: View, keys: jax.Array, inputs: jax.Array) -> jax.Array:
        """Images are augmented as pixels, and vectors in units of each feature's spread."""
        return self(view(keys, inputs)) if inputs.ndim > 2 else view(keys, self(inputs))


class Robust(NamedTuple):
    """By each feature's median and quartiles, with the tails drawn in, so outliers do no harm."""

    median: np.ndarray  # [features]
    spread: np.ndarray  # [features] the standard deviation, where a feature is normal

    @classmethod
    def fit(cls, vectors: np.ndarray) -> Self:
        low, median, high = np.quantile(vectors, [0.25, 0.5, 0.75], axis=0)
        distances = np.ma.masked_equal(np.abs(vectors - median), 0)
        # A feature that is mostly one value has no quartiles to go by.
        typical = np.ma.median(distances, axis=0).filled(1)
        spread = np.where(high > low, (high - low) / _NORMAL_QUARTILES, typical)
        return cls(median.astype(np.float32), spread.astype(np.float32))

    def __call__(self, inputs: jax.Array) -> jax.Array:
        return _drawn_in((jnp.asarray(inputs) - self.median) / self.spread)

    def view(self, view: View, keys: jax.Array, inputs: jax.Array) -> jax.Array:
        return view(keys, self(inputs))


class Whitened(NamedTuple):
    """`Robust`, then centred and of one length, with less of whatever sets neighbours apart.

    Neighbours mostly share their class, so the directions in which they differ are those of pose,
    light and background. That takes no labels. The result has a mean square of 1.
    """

    median: np.ndarray  # [features]
    spread: np.ndarray  # [features]
    centre: np.ndarray  # [features]
    matrix: np.ndarray  # [features, features]
    gain: np.ndarray  # []

    @classmethod
    def fit(
        cls, vectors: np.ndarray, power: float, neighbors: Callable[[np.ndarray], np.ndarray]
    ) -> Self:
        """`neighbors` gives [N, k] positions. A `power` of 1 whitens, and 0 does not."""
        robust = Robust.fit(vectors)
        scaled = _drawn_in((vectors - robust.median) / robust.spread)
        centre = scaled.mean(0)
        rounded = _rounded(scaled - centre)
        differences = (rounded - rounded[column] for column in neighbors(rounded).T)
        variances, axes = np.linalg.eigh(sum(part.T @ part for part in differences))
        shrinkage = (1 + variances / (_RIDGE * variances.mean() or 1)) ** (-power / 2)
        matrix = (axes * shrinkage) @ axes.T
        matrix /= _root_mean_square(rounded @ matrix)
        gain = 1 / _root_mean_square(_rounded(rounded @ matrix))
        return cls(*robust, centre, matrix, np.asarray(gain, np.float32))

    def __call__(self, inputs: jax.Array) -> jax.Array:
        whitened = jnp.matmul(self.unwhitened(inputs), self.matrix, precision="highest")
        return self.gain * _rounded(whitened)

    def unwhitened(self, inputs: Any) -> Any:
        """Of about unit length. NumPy arrays stay such."""
        return _rounded(_drawn_in((inputs - self.median) / self.spread) - self.centre)

    def view(self, view: View, keys: jax.Array, inputs: jax.Array) -> jax.Array:
        return view(keys, self(inputs))


def _drawn_in(values: Any) -> Any:
    return (_KNEE * values.__array_namespace__().asinh(values / _KNEE)).clip(-_REACH, _REACH)


def _rounded(vectors: Any) -> Any:
    """Onto the unit sphere, or nearly."""
    return vectors / ((vectors**2).sum(-1, keepdims=True) + _SHORT) ** 0.5


def _root_mean_square(values: np.ndarray) -> float:
    return float(np.sqrt(np.mean(values**2))) or 1.0


Scaling = Standard | Robust | Whitened


def restored(arrays: dict[str, np.ndarray]) -> Scaling:
    """Each kind is known by the names of its arrays."""
    (kind,) = (kind for kind in get_args(Scaling) if set(kind._fields) == set(arrays))
    return kind(**arrays)
