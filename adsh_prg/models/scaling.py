"""How raw inputs are scaled for a network. Each is fitted once, and kept with the weights."""

from collections.abc import Callable, Iterable
from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np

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


Scaling = Standard


def restored(arrays: dict[str, np.ndarray]) -> Scaling:
    """Each kind is known by the names of its arrays."""
    (kind,) = (kind for kind in (Standard,) if set(kind._fields) == set(arrays))
    return kind(**arrays)
