"""Spreads labels along the graph's links, and turns the result into weighted examples."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse, special

from adsh_prg.probe.graph import Nodes
from adsh_prg.probe.threads import each_result

_REMAINDER = 0.005  # of a label's mass, still on its way when spreading stops
_CLASSES_AT_ONCE, _NODES_AT_ONCE = 32, 4096
_RARE_BELOW = 0.6  # of the mean class's size


class Spreading(NamedTuple):
    alpha: float = 0.9  # how far labels spread; with 0 they stay where they are
    label_weight: float = 5.0  # of a given label, where a spread one counts at most 1
    rare_classes: bool = False  # whether a class that seems rare starts with less mass
    equal_totals: bool = False  # whether each class is scaled to the same mass after spreading


class Spread(NamedTuple):
    rows: np.ndarray  # of the graph's inputs
    labels: np.ndarray
    weights: np.ndarray  # Each class's sum to 1.


class Hints(NamedTuple):
    """Unlabelled nodes that are likely of a class. Labels spread from them too, but may change."""

    positions: np.ndarray
    labels: np.ndarray
    weights: np.ndarray  # where a given label has 1


NO_HINTS = Hints(np.zeros(0, int), np.zeros(0, int), np.zeros(0))


def spread_labels(
    nodes: Nodes,
    labeled: np.ndarray,
    labels: np.ndarray,
    num_classes: int,
    settings: Spreading,
    hints: Hints = NO_HINTS,
) -> Spread:
    """Each node gets the class with the most mass, and counts (1 − entropy / log K)².

    Args:
        nodes: As `graph.nodes(labeled)` gives them.
        labeled: [L] rows of the graph's inputs, which keep their `labels`.
        hints: Unlabelled nodes from which a class spreads too.

    >>> from adsh_prg.probe import Graph
    >>> points, labeled = np.float32([[0, 0], [1, 1], [9, 9], [8, 8]]), np.array([0, 2])
    >>> nodes = Graph.build(points, np.arange(4), seed=0, neighbors=1).nodes(labeled)
    >>> spread_labels(nodes, labeled, np.array([0, 1]), 2, Spreading()).labels.tolist()
    [0, 0, 1, 1]
    """
    positions = nodes.positions_of(labeled)
    given = positions, labels, np.ones(len(labels))
    seeds = Hints(*map(np.concatenate, zip(given, hints, strict=True)))
    if settings.alpha == 0:
        shares = seeds.weights / np.bincount(seeds.labels, seeds.weights)[seeds.labels]
        return Spread(nodes.rows[seeds.positions], seeds.labels, shares)
    class_masses = np.ones(num_classes)
    if settings.rare_classes:
        sizes = _rough_class_sizes(nodes.vectors, seeds, num_classes)
        # With a full mass, the labels of a class of five would flood a neighbouring cluster.
        class_masses = np.minimum(sizes / (_RARE_BELOW * sizes.mean()), 1)
    blocks = propagate(
        nodes.links, seeds.positions, seeds.labels, class_masses, settings.alpha, seeds.weights
    )
    if settings.equal_totals:  # A label in a dense place would otherwise send out more.
        blocks = (block / np.maximum(block.sum(0), 1e-30) for block in blocks)
    found, entropy = _winners_and_entropy(blocks, len(nodes.rows))
    weights = np.square(1 - entropy / np.log(num_classes))
    found[positions], weights[positions] = labels, settings.label_weight
    totals = np.bincount(found, weights)[found]
    return Spread(nodes.rows, found, weights / np.where(totals > 0, totals, 1))


def propagate(
    links: sparse.csr_array,
    positions: np.ndarray,
    labels: np.ndarray,
    class_masses: np.ndarray,
    alpha: float,
    weights: np.ndarray | None = None,
) -> Iterator[np.ndarray]:
    """F = α S F + (1 − α) Y (Zhou et al., NeurIPS 2003), as [nodes, a few classes] at a time.

    In Y, the nodes at `positions` share the mass of their class, equally or by their `weights`.
    """
    weights = np.ones(len(labels)) if weights is None else weights
    amounts = (1 - alpha) * class_masses[labels] * weights / np.bincount(labels, weights)[labels]
    shape = links.shape[0], len(class_masses)
    all_seeds = sparse.csc_array((amounts, (positions, labels)), shape, np.float32)
    damped = alpha * links

    def spread(start: int) -> np.ndarray:
        masses = seeds = all_seeds[:, start : start + _CLASSES_AT_ONCE].toarray("C")
        for _ in range(math.ceil(math.log(_REMAINDER, alpha))):
            masses = damped @ masses
            masses += seeds
        return masses

    return each_result(spread, range(0, len(class_masses), _CLASSES_AT_ONCE))


def _winners_and_entropy(blocks: Iterator[np.ndarray], size: int) -> tuple[np.ndarray, np.ndarray]:
    """Each node's class with the most mass, and the entropy of its classes' shares."""
    winners = np.zeros(size, np.int32)
    most, total, raw_entropy = np.zeros(size), np.zeros(size), np.zeros(size)
    first_class = 0
    for block in blocks:
        # The floor gives a node that no label reaches even shares.
        masses = block.astype(np.float64) + 1e-300
        winners = np.where(masses.max(1) > most, first_class + masses.argmax(1), winners)
        most = np.maximum(most, masses.max(1))
        total += masses.sum(1)
        raw_entropy += special.entr(masses).sum(1)
        first_class += masses.shape[1]
    return winners.astype(np.int32), raw_entropy / total + np.log(total)


def _rough_class_sizes(vectors: np.ndarray, seeds: Hints, num_classes: int) -> np.ndarray:
    """How many nodes are nearest to the mean of each class's labels."""
    means = np.zeros((num_classes, vectors.shape[1]), np.float32)
    np.add.at(means, seeds.labels, seeds.weights[:, None] * vectors[seeds.positions])
    means /= np.linalg.norm(means, axis=1, keepdims=True) + 1e-30
    starts = range(0, len(vectors), _NODES_AT_ONCE)
    nearest = np.concatenate(
        [(vectors[start : start + _NODES_AT_ONCE] @ means.T).argmax(1) for start in starts]
    )
    nearest[seeds.positions] = seeds.labels
    return np.bincount(nearest, minlength=num_classes)
