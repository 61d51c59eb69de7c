"""How much an example is like those that a model was trained on."""

from typing import Any, NamedTuple, Self

import numpy as np

from adsh_prg.data.dataset import Inputs
from adsh_prg.features.graph import directions
from adsh_prg.features.neighbors import nearest

_NEIGHBORS = 3


class References(NamedTuple):
    vectors: np.ndarray  # [S, features] distinct training examples, as directions in float16
    own: np.ndarray  # [S] the familiarity of each, by the others

    @classmethod
    def of(cls, scaling: Any, inputs: Inputs) -> Self:
        vectors = np.unique(directions(scaling, inputs).astype(np.float16), axis=0)
        return cls(vectors, closeness(vectors, vectors, np.arange(len(vectors))))

    def familiarity(self, scaling: Any, inputs: Inputs) -> np.ndarray:
        return closeness(directions(scaling, inputs), self.vectors)

    def cutoff(self, keep: float) -> float:
        """That share of new examples like the training ones is at least this familiar."""
        return float(np.quantile(self.own, 1 - keep)) if keep < 1 else -np.inf


def closeness(
    queries: np.ndarray, references: np.ndarray, own: np.ndarray | None = None
) -> np.ndarray:
    """The mean cosine to the nearest references."""
    found = nearest(queries.astype(np.float32), references.astype(np.float32), _NEIGHBORS, own)
    return 1 - found.distances.sum(1) / (2 * max(1, found.distances.shape[1]))
