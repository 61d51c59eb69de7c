"""Turns spread labels into examples to learn from."""

from typing import NamedTuple

import numpy as np

from adsh_prg.data.dataset import UNLABELED
from adsh_prg.features.graph import Graph


class Spread(NamedTuple):
    rows: np.ndarray  # positions in the training set
    labels: np.ndarray
    weights: np.ndarray  # Each class's sum to 1.


def spread_labels(
    graph: Graph, labels: np.ndarray, num_classes: int, alpha: float, label_weight: float
) -> Spread:
    """Each node gets the class with the most mass, and counts (1 − entropy / log K)².

    Args:
        labels: Of the graph's nodes. These stay as they are, and count `label_weight`.
    """
    masses = graph.spread(labels, num_classes, alpha).astype(np.float64) + 1e-300
    shares = masses / masses.sum(1, keepdims=True)
    certainty = 1 + (shares * np.log(shares)).sum(1) / np.log(num_classes)
    is_given = labels != UNLABELED
    found = np.where(is_given, labels, shares.argmax(1)).astype(np.int32)
    weights = np.where(is_given, label_weight, certainty**2)
    return Spread(graph.rows, found, weights / np.bincount(found, weights)[found])
