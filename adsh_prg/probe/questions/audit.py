"""Ranks the given labels by how much the other labels, spread over the graph, contradict them."""

from typing import NamedTuple

import numpy as np

from adsh_prg.probe.folds import ALWAYS_TRAINED, assign_folds
from adsh_prg.probe.graph import Graph
from adsh_prg.probe.spreading import propagate

IN_DOUBT = 0.5  # Above this score, another class is likelier than the given one.
_ALPHA = 0.9
_LEAST_FOLDS = 5
_MOST_COLUMNS = 512  # folds × classes; up to that, each label is a fold of its own


class Doubt(NamedTuple):
    row: int
    suggested: int  # the likeliest other class
    score: float


def doubts(
    graph: Graph,
    labeled: np.ndarray,
    labels: np.ndarray,
    groups: np.ndarray,
    num_classes: int,
    seed: int,
) -> list[Doubt]:
    """Most doubtful first. A class's only label has nothing to be checked against, and scores 0."""
    nodes = graph.nodes(labeled)
    positions = nodes.positions_of(labeled)
    folds = assign_folds(labels, groups, max(_LEAST_FOLDS, _MOST_COLUMNS // num_classes), seed)
    masses = np.zeros((len(labeled), num_classes), np.float32)
    for fold in np.unique(folds):
        is_held = folds == fold
        is_used = ~is_held | (folds == ALWAYS_TRAINED)
        # With even masses, one wrong label in a rare class would accuse all its neighbours.
        class_masses = np.sqrt(np.bincount(labels[is_used], minlength=num_classes))
        blocks = propagate(nodes.links, positions[is_used], labels[is_used], class_masses, _ALPHA)
        masses[is_held] = np.hstack([block[positions[is_held]] for block in blocks])

    own = np.arange(len(labels)), labels
    support = masses[own]
    masses[own] = -1
    suggested, opposition = masses.argmax(1), masses.max(1)
    scores = np.where(folds == ALWAYS_TRAINED, 0, opposition / (opposition + support + 1e-30))
    return [
        Doubt(int(labeled[at]), int(suggested[at]), float(scores[at]))
        for at in np.argsort(-scores, kind="stable")
    ]
