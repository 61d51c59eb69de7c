"""Links each example to its nearest neighbours. It reads no label, so it outlasts a round."""

import dataclasses
import functools
from collections.abc import Mapping
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from adsh_prg.data.dataset import Inputs, Rows
from adsh_prg.data.randomness import stream
from adsh_prg.errors import UserError
from adsh_prg.models.scaling import Whitened
from adsh_prg.probe.neighbors import Neighbors, nearest, nearest_others
from adsh_prg.probe.whitening import directions, fit_whitening

MAX_FEATURES = 8192  # Whitening decomposes a square matrix of that side.
_WHITENING_SAMPLE = 8192
_QUERIES_AT_ONCE = 2**14


class Nodes(NamedTuple):
    """The examples that labels spread over."""

    rows: np.ndarray  # [M] of the graph's inputs
    vectors: np.ndarray  # [M, features] whitened, of about unit length
    links: sparse.csr_array  # [M, M] symmetric and normalised

    def positions_of(self, rows: np.ndarray) -> np.ndarray:
        order = np.argsort(self.rows)
        return order[np.searchsorted(self.rows, rows, sorter=order)]


@dataclasses.dataclass(frozen=True)
class Graph:
    """Neighbours are sought only in a bounded sample, so the cost is linear in the examples."""

    inputs: Inputs  # [N, features]
    scaling: Whitened
    sample: np.ndarray  # sorted rows of `inputs`
    neighbor_count: int
    known_neighbors: Neighbors | None = None  # of the sample, if they were found before

    @classmethod
    def build(
        cls,
        inputs: Inputs,
        rows: np.ndarray,
        seed: int,
        *,
        neighbors: int = 12,
        sample_size: int = 20_000,
        whitening: float = 1.0,
    ) -> Self:
        """Whitens the features, and chooses the examples among which neighbours are sought.

        Args:
            inputs: [N, features] float32.
            rows: The examples that the graph may use. Others, such as a test set, are never read.
            neighbors: How many links each example gets.
            sample_size: At most so many of the `rows` can be another example's neighbour.
            whitening: Its power, or 0 for none.

        >>> points = np.float32([[0, 0], [1, 1], [9, 9], [8, 8]])
        >>> graph = Graph.build(points, np.arange(4), seed=0, neighbors=1)
        >>> graph.neighbors_of(np.arange(4)).positions.ravel().tolist()
        [1, 0, 3, 2]
        """
        if inputs.shape[1] > MAX_FEATURES:
            raise UserError(
                f"the graph takes at most {MAX_FEATURES:,} features, not {inputs.shape[1]:,}; "
                "reduce them first, or train a network on them with --config=folder"
            )
        if len(rows) < 2:
            raise UserError("there is only one example, and so nothing to compare it with")
        shuffled = stream(seed, "graph").permutation(rows)
        scaling = fit_whitening(inputs[np.sort(shuffled[:_WHITENING_SAMPLE])], whitening, neighbors)
        return cls(inputs, scaling, np.sort(shuffled[:sample_size]), neighbors)

    @property
    def arrays(self) -> dict[str, np.ndarray]:
        """All that `of_arrays` needs besides the inputs."""
        return {**self.scaling._asdict(), **self._sample_neighbors._asdict(), "sample": self.sample}

    @classmethod
    def of_arrays(cls, inputs: Inputs, arrays: Mapping[str, np.ndarray]) -> Self:
        scaling = Whitened(*(arrays[name] for name in Whitened._fields))
        known = Neighbors(arrays["positions"], arrays["distances"])
        return cls(inputs, scaling, arrays["sample"], known.positions.shape[1], known)

    def directions(self, rows: np.ndarray) -> np.ndarray:
        return directions(self.scaling, Rows(self.inputs, rows))

    def neighbors_of(self, rows: np.ndarray) -> Neighbors:
        """Their positions are in `sample`."""
        found, is_known = self._found_neighbors
        new = rows[~is_known[rows]]
        for start in range(0, len(new), _QUERIES_AT_ONCE):
            block = new[start : start + _QUERIES_AT_ONCE]
            found.positions[block], found.distances[block] = nearest(
                self.directions(block), self._sample_vectors, found.positions.shape[1]
            )
            is_known[block] = True
        return Neighbors(found.positions[rows], found.distances[rows])

    def nodes(self, labeled: np.ndarray) -> Nodes:
        """The sample, and then the `labeled` rows that it lacks."""
        others = np.setdiff1d(labeled, self.sample)
        rows = np.concatenate([self.sample, others])
        vectors = np.concatenate([self._sample_vectors, self.directions(others)])
        return Nodes(rows, vectors, links_between(self.neighbors_of(rows)))

    @functools.cached_property
    def _found_neighbors(self) -> tuple[Neighbors, np.ndarray]:
        """By row, with whether each has been sought yet. Every fold asks for the same labels'."""
        known, count = self._sample_neighbors, len(self.inputs)
        found = Neighbors(*(np.zeros((count, part.shape[1]), part.dtype) for part in known))
        found.positions[self.sample], found.distances[self.sample] = known
        return found, np.isin(np.arange(count), self.sample)

    @functools.cached_property
    def _sample_vectors(self) -> np.ndarray:
        return self.directions(self.sample)

    @functools.cached_property
    def _sample_neighbors(self) -> Neighbors:
        return self.known_neighbors or nearest_others(self._sample_vectors, self.neighbor_count)


def links_between(neighbors: Neighbors) -> sparse.csr_array:
    """S = D^−½ W D^−½, where W is the cubed cosine (Iscen et al., CVPR 2019)."""
    size, count = neighbors.positions.shape
    strengths = np.maximum(neighbors.cosines.ravel(), 0) ** 3
    row_starts = np.arange(size + 1) * count
    weights = sparse.csr_array((strengths, neighbors.positions.ravel(), row_starts), (size, size))
    weights += weights.T
    scale = sparse.diags_array(np.maximum(weights.sum(1), 1e-12) ** -0.5)
    return (scale @ weights @ scale).tocsr()
