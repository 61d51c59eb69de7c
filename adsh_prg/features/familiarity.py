"""How much an example is like those that a model was trained on."""

from typing import Any, NamedTuple, Self

import numpy as np

from adsh_prg.data.dataset import Inputs, chunks
from adsh_prg.features.neighbors import Neighbors, nearest

_NEIGHBORS, _CLOSEST = 10, 3
_CROWDING, _MARGIN = 0.5, 0.5  # their weights beside the closeness


class References(NamedTuple):
    """Whitening is left out, since what it shrinks may be just what is new."""

    vectors: np.ndarray  # [S, features] distinct training examples, in float16
    crowding: np.ndarray  # [S] how close each is to the others
    signs: np.ndarray  # [S, 2] the signs of each one's own familiarity

    @classmethod
    def of(cls, scaling: Any, inputs: np.ndarray, logits: np.ndarray) -> Self:
        vectors = scaling.unwhitened(inputs)
        found = nearest(vectors, vectors, _NEIGHBORS, np.arange(len(vectors)))
        crowding = closeness(found)
        return cls(vectors.astype(np.float16), crowding, _signs(found, crowding, logits))

    def familiarity(self, scaling: Any, inputs: Inputs, logits: np.ndarray) -> np.ndarray:
        """The training examples' own is 0 on average, and spreads by about 1."""
        vectors = np.concatenate([self.vectors[:0], *map(scaling.unwhitened, chunks(inputs))])
        found = nearest(vectors.astype(np.float32), self.vectors.astype(np.float32), _NEIGHBORS)
        return self._combined(_signs(found, self.crowding, logits))

    def cutoff(self, keep: float) -> float:
        """That share of new examples like the training ones is at least this familiar."""
        return float(np.quantile(self._combined(self.signs), 1 - keep)) if keep < 1 else -np.inf

    def _combined(self, signs: np.ndarray) -> np.ndarray:
        return (signs - self.signs.mean(0)) / (self.signs.std(0) + 1e-6) @ [1, _MARGIN]


def closeness(found: Neighbors) -> np.ndarray:
    """The mean cosine to the closest few."""
    return 1 - found.distances[:, :_CLOSEST].sum(1) / (2 * _CLOSEST)


def _signs(found: Neighbors, crowding: np.ndarray, logits: np.ndarray) -> np.ndarray:
    """Being close, by the standard of that region, and standing out in one class."""
    usual = crowding[found.positions].sum(1) / max(1, found.positions.shape[1])
    return np.column_stack([closeness(found) - _CROWDING * usual, logits.max(1) - logits.mean(1)])
