"""How raw inputs are scaled for a network. Each is fitted once, and kept with the weights."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, Self, get_args

import jax
import jax.numpy as jnp
import numpy as np

_NORMAL_QUARTILES = 1.349
_KNEE, _REACH = 2, 8  # in spreads
_SHORT = 16  # Vectors of about this many features, or fewer, keep most of their length.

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

    def __call__(self, inputs: Any) -> Any:
        """NumPy arrays stay such."""
        values = (inputs - self.median) / self.spread
        softened = _KNEE * values.__array_namespace__().asinh(values / _KNEE)
        return softened.clip(-_REACH, _REACH)

    def view(self, view: View, keys: jax.Array, inputs: jax.Array) -> jax.Array:
        return view(keys, self(inputs))


class Whitened(NamedTuple):
    """`Robust`, then centred, of one length, and whitened. The result has a mean square of 1.

    `probe.whitening` fits it. NumPy arrays stay such.
    """

    median: np.ndarray  # [features]
    spread: np.ndarray  # [features]
    centre: np.ndarray  # [features]
    matrix: np.ndarray  # [features, features]
    gain: np.ndarray  # []

    def __call__(self, inputs: Any) -> Any:
        with jax.default_matmul_precision("highest"):
            return self.gain * onto_sphere(self.unwhitened(inputs) @ self.matrix)

    def unwhitened(self, inputs: Any) -> Any:
        """Of about unit length."""
        return onto_sphere(Robust(self.median, self.spread)(inputs) - self.centre)

    def view(self, view: View, keys: jax.Array, inputs: jax.Array) -> jax.Array:
        return view(keys, self(inputs))


def onto_sphere(vectors: Any) -> Any:
    """To unit length, or nearly."""
    return vectors / ((vectors**2).sum(-1, keepdims=True) + _SHORT) ** 0.5


Scaling = Standard | Robust | Whitened


def restored(arrays: dict[str, np.ndarray]) -> Scaling:
    """Each kind is known by the names of its arrays."""
    (kind,) = (kind for kind in get_args(Scaling) if set(kind._fields) == set(arrays))
    return kind(**arrays)
