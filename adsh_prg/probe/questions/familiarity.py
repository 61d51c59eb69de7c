"""How much an example is like those that a model was trained on."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import jax
import numpy as np

from adsh_prg.data.dataset import Inputs, Rows, chunks, first_copies, one_of_each
from adsh_prg.data.randomness import stream
from adsh_prg.models.scaling import Whitened
from adsh_prg.probe.graph import Graph
from adsh_prg.probe.names import NameScores
from adsh_prg.probe.neighbors import Neighbors, nearest, nearest_others
from adsh_prg.probe.whitening import directions

USUAL_KEEP = 0.95
_MOST_REFERENCES = 8192
_NEIGHBORS, _CLOSEST = 10, 3
_PART_FITTING = 4  # A quarter of the examples that a name wins are taken to be of its class.
_CROWDING, _MARGIN = 0.5, 0.5  # their weights beside the closeness


class References(NamedTuple):
    """Whitening is left out, since what it shrinks may be just what is new."""

    vectors: np.ndarray  # [S, features] distinct training examples, in float16
    crowding: np.ndarray  # [S] how close each is to the others
    signs: np.ndarray  # [S, 2] the two measures that each one's own familiarity combines

    @classmethod
    def of(
        cls,
        graph: Graph,
        scaling: Whitened,
        logits_of: Callable[[Inputs], np.ndarray],
        seed: int,
        copies: np.ndarray | None = None,
        among: np.ndarray | None = None,
    ) -> Self:
        """A sample of the graph's examples, for the model with this scaling and these logits.

        Of the rows that share a number in `copies`, one is kept: with a twin beside each example,
        every new one would seem unfamiliar. With `among`, only those rows are taken.
        """
        among = graph.sample if among is None or len(among) <= _NEIGHBORS else among
        rows = np.sort(stream(seed, "references").permutation(among)[:_MOST_REFERENCES])
        copies = first_copies(graph.inputs, rows) if copies is None else copies
        inputs = graph.inputs[one_of_each(copies, rows)]
        vectors = scaling.unwhitened(inputs)
        found = nearest_others(vectors, _NEIGHBORS)
        crowding = closeness(found.distances)
        signs = _signs(crowding, _usual_closeness(found, crowding), logits_of(inputs))
        return cls(vectors.astype(np.float16), crowding, signs)

    def familiarity(self, scaling: Whitened, inputs: Inputs, logits: np.ndarray) -> np.ndarray:
        """The training examples' own is 0 on average, and spreads by about 1."""
        vectors = np.concatenate([self.vectors[:0], *map(scaling.unwhitened, chunks(inputs))])
        found = nearest(vectors.astype(np.float32), self.vectors.astype(np.float32), _NEIGHBORS)
        usual = _usual_closeness(found, self.crowding)
        return self._combined(_signs(closeness(found.distances), usual, logits))

    def traced_familiarity(
        self, scaling: Whitened, inputs: jax.Array, logits: jax.Array
    ) -> jax.Array:
        """The same in JAX, for an export. It avoids a gather, which ONNX writes differently."""
        vectors, references = scaling.unwhitened(inputs), self.vectors.astype(np.float32)
        distances = (vectors**2).sum(1, keepdims=True) - 2 * vectors @ references.T
        distances += np.square(references).sum(1)
        smallest = -jax.lax.top_k(-distances, min(_NEIGHBORS, len(references)))[0]
        is_neighbor = (distances <= smallest[:, -1:]).astype(np.float32)
        usual = (is_neighbor * self.crowding).sum(1) / is_neighbor.sum(1)
        return self._combined(_signs(closeness(smallest), usual, logits))

    def residuals(self, scaling: Whitened, inputs: np.ndarray) -> np.ndarray:
        """[N, features] how each example differs from the mean of its nearest references."""
        vectors, references = scaling.unwhitened(inputs), self.vectors.astype(np.float32)
        neighbors = nearest(vectors, references, _NEIGHBORS).positions
        return vectors - np.mean([references[positions] for positions in neighbors.T], axis=0)

    def cutoff(self, keep: float) -> float:
        """That share of new examples like the training ones is at least this familiar."""
        return float(np.quantile(self._combined(self.signs), 1 - keep)) if keep < 1 else -np.inf

    def _combined(self, signs: Any) -> Any:
        standardized = (signs - self.signs.mean(0)) / (self.signs.std(0) + 1e-6)
        return standardized[:, 0] + _MARGIN * standardized[:, 1]


def strays_first(
    graph: Graph, labeled: np.ndarray, inputs: Inputs, names: NameScores | None = None
) -> np.ndarray:
    """The order of the `inputs`, from the one that is least like any labelled row of the graph.

    Foreign photos often come in numbers, and are then like each other. So with class `names`, the
    rows that fit them best count as labelled. Only without either do its own neighbours decide.
    """
    anchors = np.union1d(labeled, _best_fitting(graph, names)) if names else labeled
    vectors = directions(graph.scaling, inputs)
    if not len(anchors):
        found = nearest(vectors, graph.directions(graph.sample), _CLOSEST + 1)
        return np.argsort(closeness(found.distances[:, 1:]), kind="stable")  # The first is itself.
    stride = math.ceil(len(anchors) / _MOST_REFERENCES)
    found = nearest(vectors, graph.directions(anchors[::stride]), 1)
    return np.argsort(found.cosines[:, 0], kind="stable")


def _best_fitting(graph: Graph, names: NameScores) -> np.ndarray:
    """Of the rows that each name wins, those that it fits best."""
    logits = names.logits_of_all(Rows(graph.inputs, graph.sample))
    winners, found = logits.argmax(1), []
    for label in np.unique(winners):
        members = np.flatnonzero(winners == label)
        found.append(members[np.argsort(-logits[members, label])][: len(members) // _PART_FITTING])
    return graph.sample[np.concatenate(found)]


def closeness(distances: Any) -> Any:
    """The mean cosine to the closest few, from [N, k] squared distances in rising order."""
    return 1 - distances[:, :_CLOSEST].sum(1) / (2 * _CLOSEST)


def _usual_closeness(found: Neighbors, crowding: np.ndarray) -> np.ndarray:
    return crowding[found.positions].sum(1) / max(1, found.positions.shape[1])


def _signs(close: Any, usual: Any, logits: Any) -> Any:
    """Being close, by the standard of that region, and standing out in one class."""
    signs = [close - _CROWDING * usual, logits.max(1) - logits.mean(1)]
    return logits.__array_namespace__().stack(signs, axis=1)
