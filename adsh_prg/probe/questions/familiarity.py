"""How much an example is like those that a model was trained on."""

import math
from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from adsh_prg.data.dataset import Inputs, chunks, first_copies
from adsh_prg.data.randomness import stream
from adsh_prg.models.scaling import Whitened
from adsh_prg.probe.graph import Graph
from adsh_prg.probe.neighbors import Neighbors, nearest, nearest_others

_MOST_REFERENCES = 8192
_NEIGHBORS, _CLOSEST = 10, 3
_CROWDING, _MARGIN = 0.5, 0.5  # their weights beside the closeness


class References(NamedTuple):
    """Whitening is left out, since what it shrinks may be just what is new."""

    vectors: np.ndarray  # [S, features] distinct training examples, in float16
    crowding: np.ndarray  # [S] how close each is to the others
    signs: np.ndarray  # [S, 2] the two measures that each one's own familiarity combines

    @classmethod
    def of(
        cls, graph: Graph, scaling: Whitened, logits_of: Callable[[Inputs], np.ndarray], seed: int
    ) -> Self:
        """A sample of the graph's examples, for the model with this scaling and these logits."""
        rows = np.sort(stream(seed, "references").permutation(graph.sample)[:_MOST_REFERENCES])
        is_first_copy = first_copies(graph.inputs, rows)[rows] == rows
        inputs = graph.inputs[rows[is_first_copy]]
        vectors = scaling.unwhitened(inputs)
        found = nearest_others(vectors, _NEIGHBORS)
        crowding = closeness(found)
        return cls(vectors.astype(np.float16), crowding, _signs(found, crowding, logits_of(inputs)))

    def familiarity(self, scaling: Whitened, inputs: Inputs, logits: np.ndarray) -> np.ndarray:
        """The training examples' own is 0 on average, and spreads by about 1."""
        vectors = np.concatenate([self.vectors[:0], *map(scaling.unwhitened, chunks(inputs))])
        found = nearest(vectors.astype(np.float32), self.vectors.astype(np.float32), _NEIGHBORS)
        return self._combined(_signs(found, self.crowding, logits))

    def cutoff(self, keep: float) -> float:
        """That share of new examples like the training ones is at least this familiar."""
        return float(np.quantile(self._combined(self.signs), 1 - keep)) if keep < 1 else -np.inf

    def _combined(self, signs: np.ndarray) -> np.ndarray:
        return (signs - self.signs.mean(0)) / (self.signs.std(0) + 1e-6) @ [1, _MARGIN]


def strays_first(graph: Graph, labeled: np.ndarray) -> np.ndarray:
    """All rows, from the one that is least like any labelled example.

    Foreign photos often come in numbers, and are then like each other. Only where there is no
    label yet do a row's own neighbours decide.
    """
    rows = np.arange(len(graph.inputs))
    if not len(labeled):
        return np.argsort(closeness(graph.neighbors_of(rows)), kind="stable")
    stride = math.ceil(len(labeled) / _MOST_REFERENCES)
    found = nearest(graph.directions(rows), graph.directions(labeled[::stride]), 1)
    return np.argsort(found.cosines[:, 0], kind="stable")


def closeness(found: Neighbors) -> np.ndarray:
    """The mean cosine to the closest few."""
    return 1 - found.distances[:, :_CLOSEST].sum(1) / (2 * _CLOSEST)


def _signs(found: Neighbors, crowding: np.ndarray, logits: np.ndarray) -> np.ndarray:
    """Being close, by the standard of that region, and standing out in one class."""
    usual = crowding[found.positions].sum(1) / max(1, found.positions.shape[1])
    return np.column_stack([closeness(found) - _CROWDING * usual, logits.max(1) - logits.mean(1)])
