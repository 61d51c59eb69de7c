"""Ranks the given labels by how much the other labels, spread over the graph, contradict them."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from adsh_prg.data.dataset import UNLABELED
from adsh_prg.data.splits.holdout import assign_folds
from adsh_prg.errors import UserError
from adsh_prg.inference.collection import Collection
from adsh_prg.spreadsheet import Share, table_rows
from adsh_prg.training.assembly.data import groups_of

_SPREADING = 0.9
_MOST_COLUMNS = 512  # folds × classes; up to that, each label is a fold of its own


class Doubt(NamedTuple):
    row: int
    suggested: int  # the likeliest other class
    score: float  # above a half where that class is likelier than the given one


def doubts(collection: Collection) -> list[Doubt]:
    """Most doubtful first. A class's only label has nothing to be checked against, and scores 0."""
    graph, labeled, size = collection.graph, collection.labeled, len(collection.dataset.class_names)
    if size < 2:
        return []
    labels, groups = collection.labels[labeled], groups_of(collection.dataset.train)[labeled]
    folds = assign_folds(labels, groups, max(5, _MOST_COLUMNS // size), collection.config.seed)
    order = np.argsort(graph.rows)
    nodes = order[np.searchsorted(graph.rows, labeled, sorter=order)]
    masses = np.zeros((len(labeled), size))
    for fold in np.unique(folds):
        given = np.full(len(graph.rows), UNLABELED)
        is_used = (folds != fold) | (fold < 0)
        given[nodes[is_used]] = labels[is_used]
        spread = graph.spread(given, size, _SPREADING)[nodes[folds == fold]]
        # With even masses, one wrong label in a rare class would accuse all its neighbours.
        masses[folds == fold] = spread * np.sqrt(np.bincount(labels[is_used]))
    is_given = labels[:, None] == np.arange(size)
    others = np.where(is_given, -1, masses)
    scores = others.max(1) / (others.max(1) + masses[is_given] + 1e-30) * (folds >= 0)
    return [
        Doubt(int(labeled[at]), int(others[at].argmax()), float(scores[at]))
        for at in np.argsort(-scores, kind="stable")
    ]


def write_audit(collection: Collection, output: Path) -> list[Doubt]:
    if not (found := doubts(collection)):
        raise UserError(f"{collection.folder} needs labels of two classes before an audit")
    classes = collection.dataset.class_names
    with table_rows(output) as write:
        write(["path", "label", "suggested", "score"])
        for row, suggested, score in found:
            given = classes[collection.labels[row]]
            write([collection.names[row], given, classes[suggested], Share(score)])
    return found
