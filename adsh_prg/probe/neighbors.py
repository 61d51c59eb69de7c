"""Exact nearest neighbours, a block at a time. The cost is queries × references."""

import contextlib
from typing import NamedTuple

import numpy as np
import threadpoolctl

from adsh_prg.probe.threads import each_result

_PAIRS_AT_ONCE = 2**22


class Neighbors(NamedTuple):
    positions: np.ndarray  # [N, k] among the references, nearest first
    distances: np.ndarray  # [N, k] squared

    @property
    def cosines(self) -> np.ndarray:
        """For vectors of unit length."""
        return 1 - self.distances / 2


def nearest(
    queries: np.ndarray, references: np.ndarray, count: int, own: np.ndarray | None = None
) -> Neighbors:
    """`own` [N] is each query's position among the references, or −1. It is never a neighbour."""
    available = len(references) if own is None else len(references) - 1
    count = min(count, available)
    positions = np.zeros((len(queries), count), np.int32)
    distances = np.zeros((len(queries), count), np.float32)
    if count == 0:
        return Neighbors(positions, distances)

    squared_lengths = np.square(references).sum(1)
    block_length = max(1, _PAIRS_AT_ONCE // len(references))

    def search(start: int) -> None:
        block = slice(start, start + block_length)
        # The squared distance, less the query's own squared length, which changes no order.
        ranking = (-2 * queries[block]) @ references.T
        ranking += squared_lengths
        if own is not None:
            members = np.flatnonzero(own[block] >= 0)
            ranking[members, own[block][members]] = np.inf
        closest = np.argpartition(ranking, count - 1, axis=1)[:, :count]
        values = np.take_along_axis(ranking, closest, axis=1)
        order = np.lexsort([closest, values], axis=1)
        positions[block] = np.take_along_axis(closest, order, axis=1)
        distances[block] = np.take_along_axis(values, order, axis=1)
        distances[block] += np.square(queries[block]).sum(1, keepdims=True)

    starts = range(0, len(queries), block_length)
    with threadpoolctl.threadpool_limits(1) if len(starts) > 1 else contextlib.nullcontext():
        list(each_result(search, starts))
    return Neighbors(positions, np.maximum(distances, 0))


def nearest_others(vectors: np.ndarray, count: int) -> Neighbors:
    """Of each vector among the rest."""
    return nearest(vectors, vectors, count, np.arange(len(vectors)))
