"""Ranks the given labels by how much the other labels, spread over the graph, contradict them."""

from typing import NamedTuple

import numpy as np

from adsh_prg.probe.folds import ALWAYS_TRAINED, assign_folds
from adsh_prg.probe.graph import Graph
from adsh_prg.probe.spreading import propagate

IN_DOUBT = 0.5  # Above this score, another class is likelier than the given one.
_ALPHA = 0.9
_LEAST_FOLDS = 5
# Up to so many folds × classes, and those × nodes, each label is a fold of its own.
_MOST_COLUMNS, _MOST_VALUES = 512, 2**21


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
    fold_count = min(_MOST_COLUMNS, _MOST_VALUES // len(nodes.rows)) // num_classes
    folds = assign_folds(labels, groups, max(_LEAST_FOLDS, fold_count), seed)
    numbers, places = np.unique(folds, return_inverse=True)
    # Each fold has a column for each class, so that all spread together.
    is_used = (folds != numbers[:, None]) | (folds == ALWAYS_TRAINED)
    used_in, used = np.nonzero(is_used)
    columns = used_in * num_classes + labels[used]
    # With even masses, one wrong label in a rare class would accuse all its neighbours.
    column_masses = np.sqrt(np.bincount(columns, minlength=len(numbers) * num_classes))
    masses, start = np.zeros((len(labeled), num_classes), np.float32), 0
    for block in propagate(nodes.links, positions[used], columns, column_masses, _ALPHA):
        for column, spread in enumerate(block.T, start):
            fold, label = divmod(column, num_classes)
            masses[places == fold, label] = spread[positions[places == fold]]
        start += block.shape[1]

    own = np.arange(len(labels)), labels
    support = masses[own]
    masses[own] = -1
    suggested, opposition = masses.argmax(1), masses.max(1)
    scores = np.where(folds == ALWAYS_TRAINED, 0, opposition / (opposition + support + 1e-30))
    return [
        Doubt(int(labeled[at]), int(suggested[at]), float(scores[at]))
        for at in np.argsort(-scores, kind="stable")
    ]
