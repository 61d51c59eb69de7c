"""Links each example to its nearest neighbours, and spreads labels along the links."""

import dataclasses
import functools
import math
from typing import Any, Self

import jax
import numpy as np

from adsh_prg.data.dataset import UNLABELED, Inputs, Rows
from adsh_prg.data.randomness import stream
from adsh_prg.errors import UserError
from adsh_prg.features.neighbors import Neighbors, nearest
from adsh_prg.models.scaling import Whitened

MAX_FEATURES = 8192  # Whitening decomposes a square matrix of that side.
_WHITENING_SAMPLE = 8192
_BLOCK = 1024
_REMAINDER = 0.005  # of a label's mass, still on its way when spreading stops


@dataclasses.dataclass(frozen=True)
class Graph:
    """Neighbours are sought only in a bounded sample, so the cost is linear in the examples."""

    inputs: Inputs  # [N, features]
    scaling: Whitened
    sample: np.ndarray  # sorted rows of `inputs`
    rows: np.ndarray  # of the nodes: the sample, then the labelled examples outside it
    count: int  # of neighbours

    @classmethod
    def build(
        cls,
        inputs: Inputs,
        rows: np.ndarray,
        labeled: np.ndarray,
        seed: int,
        *,
        neighbors: int,
        sample_size: int,
        whitening: float,
    ) -> Self:
        """Of `rows`, among which are the `labeled` ones. It reads no label."""
        if inputs.shape[1] > MAX_FEATURES:
            raise UserError(
                f"the graph takes at most {MAX_FEATURES:,} features, not {inputs.shape[1]:,}; "
                "reduce them first, or set graph.neighbors=0 and augment.views=standard"
            )
        if len(rows) < 2:
            raise UserError("there is only one example, and so nothing to compare it with")
        order = stream(seed, "graph").permutation(rows)
        scaling = Whitened.fit(
            inputs[np.sort(order[:_WHITENING_SAMPLE])],
            whitening,
            lambda found: nearest(found, found, neighbors, np.arange(len(found))).positions,
        )
        sample = np.sort(order[:sample_size])
        nodes = np.concatenate([sample, np.setdiff1d(labeled, sample)])
        return cls(inputs, scaling, sample, nodes, neighbors)

    def neighbors_of(self, rows: np.ndarray) -> Neighbors:
        """Their positions are in `sample`."""
        own = np.where(np.isin(rows, self.sample), np.searchsorted(self.sample, rows), -1)
        return nearest(self.directions(rows), self.directions(self.sample), self.count, own)

    def directions(self, rows: np.ndarray) -> np.ndarray:
        return directions(self.scaling, Rows(self.inputs, rows))

    def spread(self, labels: np.ndarray, num_classes: int, alpha: float) -> np.ndarray:
        """[nodes, K] masses from the nodes' `labels` (Zhou et al., NeurIPS 2003).

        F = α S F + (1 − α) Y, where each class's labels share a mass of 1 in Y.
        """
        seeds, known = np.zeros((len(labels), num_classes), np.float32), labels != UNLABELED
        seeds[known, labels[known]] = (1 - alpha) / np.bincount(labels[known])[labels[known]]
        masses = seeds
        for _ in range(math.ceil(math.log(_REMAINDER, alpha))):
            masses = alpha * (self._links @ masses) + seeds
        return masses

    @functools.cached_property
    def _links(self) -> Any:
        """S = D^−½ W D^−½, where W is the cubed cosine (Iscen et al., CVPR 2019)."""
        from scipy import sparse

        positions, distances = self.neighbors_of(self.rows)
        size, count = positions.shape
        cosines = np.maximum(1 - distances.ravel() / 2, 0)
        weights = sparse.csr_array(
            (cosines**3, positions.ravel(), np.arange(size + 1) * count), (size, size)
        )
        weights += weights.T
        scale = sparse.diags_array(np.maximum(weights.sum(1), 1e-12) ** -0.5)
        return (scale @ weights @ scale).tocsr()


def directions(scaling: Any, inputs: Inputs) -> np.ndarray:
    """Scaled vectors of about unit length, whose products are cosines."""
    found = np.zeros(inputs.shape, np.float32)
    for start in range(0, len(inputs), _BLOCK):
        # Filled with repeats, so that one shape compiles.
        block = np.resize(inputs[start : start + _BLOCK], (_BLOCK, inputs.shape[1]))
        found[start : start + _BLOCK] = np.asarray(_directions(scaling, block))[
            : len(found) - start
        ]
    return found


@jax.jit
def _directions(scaling: Any, inputs: jax.Array) -> jax.Array:
    return scaling(inputs) / inputs.shape[1] ** 0.5
