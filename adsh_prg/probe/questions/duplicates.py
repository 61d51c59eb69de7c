"""Finds near copies: photos that are far closer to each other than to their other neighbours.

A fixed distance would not do, since distinct photos of one part on one conveyor are closer to
each other than a flower is to its own cropped copy. So each distance is compared with what is
usual around it, as in the ratio test of Lowe (IJCV 2004).
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from adsh_prg.data.dataset import first_copies
from adsh_prg.data.randomness import stream
from adsh_prg.probe.neighbors import nearest_others

LARGEST_GROUP = 20  # of distinct pictures; more than that are taken for look-alikes
_PHOTOS_PER_MEMBER = 8  # In a small set, a large group would be a class.
_RATIO = 0.42  # of the usual distance
_FARTHEST = 0.25  # All distances are 1 − cosine.
_LOOK_ALIKE = 0.2  # Where the usual distance is below this, the ratio falls in proportion.
_ALL_PAIRS_UP_TO, _CELL_SIZE, _TREES = 4096, 1024, 4


def near_copies(features: np.ndarray) -> np.ndarray:
    """[N] a number that near copies share, from an encoder's features."""
    firsts = first_copies(features, np.arange(len(features)))
    distinct, places = np.unique(firsts, return_inverse=True)
    largest = min(LARGEST_GROUP, len(distinct) // _PHOTOS_PER_MEMBER)
    if largest < 2:
        return places
    vectors = features[distinct]
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-30
    starts, ends, distances, usual = _neighbors(vectors, largest)
    usual = np.minimum(usual[starts], usual[ends])
    limits = np.minimum(_RATIO * usual * np.minimum(usual / _LOOK_ALIKE, 1), _FARTHEST)

    while True:
        is_link = distances < limits
        groups = connected(starts[is_link], ends[is_link], len(vectors))
        is_too_large = np.bincount(groups)[groups[starts]] > largest
        if not (is_link & is_too_large).any():
            return groups[places]
        # A chain of look-alikes, such as a video's frames, breaks at its weakest links.
        limits[is_too_large] = np.maximum(0.7 * limits[is_too_large] - 1e-7, 0)


def connected(starts: np.ndarray, ends: np.ndarray, size: int) -> np.ndarray:
    """[size] a number that is shared by all that a chain of these links joins."""
    links = sparse.coo_array((np.ones(len(starts), bool), (starts, ends)), (size, size))
    return sparse.csgraph.connected_components(links, directed=False)[1]


def _neighbors(vectors: np.ndarray, count: int) -> tuple[np.ndarray, ...]:
    """Close pairs with their distances, and for each vector the distance to its `count`th."""
    pairs, usual = [], np.full(len(vectors), np.inf)
    for rows in cells(vectors):
        found = nearest_others(vectors[rows], count)
        distances = 1 - found.cosines
        usual[rows] = np.minimum(usual[rows], distances[:, -1])
        members, ranks = np.nonzero(distances < _RATIO * distances[:, -1:])
        others = found.positions[members, ranks]
        pairs.append((rows[members], rows[others], distances[members, ranks]))
    return *map(np.concatenate, zip(*pairs, strict=True)), usual


def cells(vectors: np.ndarray) -> Iterator[np.ndarray]:
    """Sets of rows, such that two close vectors most likely share one. The cost is N log N.

    They are the leaves of a few random projection trees (Dasgupta and Freund, STOC 2008).
    """
    everything, rng = np.arange(len(vectors)), stream(0, "near copies")
    if len(vectors) <= _ALL_PAIRS_UP_TO:
        yield everything
        return
    unsplit = [everything] * _TREES
    while unsplit:
        rows = unsplit.pop()
        if len(rows) <= _CELL_SIZE:
            yield rows
            continue
        order = np.argsort(vectors[rows] @ _wide_direction(vectors[rng.choice(rows, 256)]))
        unsplit += np.array_split(rows[order], 2)


def _wide_direction(sample: np.ndarray) -> np.ndarray:
    """One in which the sample varies much, so that a cut across it parts few close pairs."""
    centered = sample - sample.mean(0)
    return centered.T @ (centered @ centered[0])
