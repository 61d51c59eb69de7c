"""The whole model: whiten, spread the labels over the graph, and fit a linear head to them."""

from typing import NamedTuple

import numpy as np

from adsh_prg.data.dataset import UNLABELED, Inputs, Rows
from adsh_prg.models.scaling import Whitened
from adsh_prg.probe.graph import Graph
from adsh_prg.probe.head import Head, fit_head
from adsh_prg.probe.names import NameScores, hints_from, judge_names
from adsh_prg.probe.spreading import NO_HINTS, Spreading, spread_labels
from adsh_prg.probe.whitening import directions

WEIGHT_DECAY = 2.5e-3
_LEAST_DEVIATION = 0.1  # of the mean one, so that a nearly dead feature is not blown up


class Probe(NamedTuple):
    """A linear head on whitened features."""

    scaling: Whitened
    head: Head
    names: NameScores | None = None  # Their logits are added to the head's.

    def logits(self, inputs: Inputs) -> np.ndarray:
        """[N, K] for raw features."""
        logits = self.head.logits(
            _lengthened(directions(self.scaling, inputs), len(self.head.bias))
        )
        return logits + self.names.logits_of_all(inputs) if self.names else logits


def fit_probe(
    graph: Graph,
    labeled: np.ndarray,
    labels: np.ndarray,
    num_classes: int,
    spreading: Spreading,
    weight_decay: float = WEIGHT_DECAY,
    names: NameScores | None = None,
) -> Probe:
    """Spreads the labels over the graph, and fits a head in which all classes count alike.

    Args:
        labeled: [L] rows of the graph's inputs.
        labels: [L] their classes, from 0.
        weight_decay: The penalty on the head's kernel.
        names: How well each class's name fits an example, as further evidence.
    """
    nodes, hints = graph.nodes(labeled), NO_HINTS
    if names:
        names, positions = names.centered(graph), nodes.positions_of(labeled)
        logits = names.logits_of_all(Rows(graph.inputs, nodes.rows))
        trust = judge_names(logits[positions], labels).trust
        names, hints = names.scaled(trust), hints_from(logits, positions, labels, trust)
    spread = spread_labels(nodes, labeled, labels, num_classes, spreading, hints)
    vectors = _lengthened(nodes.vectors[nodes.positions_of(spread.rows)], num_classes)
    head = fit_head(vectors, spread.labels, spread.weights, num_classes, weight_decay)
    return Probe(graph.scaling, head, names)


def fit_plain_head(features: np.ndarray, labels: np.ndarray, seed: int) -> Head:
    """A head that reads the features as they are, so that it can stand beside a network's own.

    Only the graph is whitened. `labels` has an entry for each row, which may be `UNLABELED`.
    """
    rows, labeled = np.arange(len(features)), np.flatnonzero(labels != UNLABELED)
    graph, num_classes = Graph.build(features, rows, seed, sample_size=len(rows)), labels.max() + 1
    spread = spread_labels(graph.nodes(labeled), labeled, labels[labeled], num_classes, Spreading())
    mean, deviation = features.mean(0), features.std(0)
    scale = deviation + (_LEAST_DEVIATION * deviation.mean() or 1)
    standardized = (features[spread.rows] - mean) / scale
    head = fit_head(standardized, spread.labels, spread.weights, num_classes, WEIGHT_DECAY)
    kernel = head.kernel / scale[:, None]
    return Head(kernel, head.bias - mean @ kernel)


def _lengthened(vectors: np.ndarray, num_classes: int) -> np.ndarray:
    """To a squared length of K, as in the network `linear`, so that one decay suits any K."""
    return vectors * num_classes**0.5
