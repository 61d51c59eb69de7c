"""A project's near copies, and those among them that mislead."""

import collections
from typing import NamedTuple

import numpy as np

from adsh_prg.data.dataset import UNLABELED, Dataset, first_copies
from adsh_prg.data.folders.problems import listed
from adsh_prg.progress import OF_LABELS, logger
from adsh_prg.spreadsheet import Table

_MOST_NAMED = 3  # of one group


class _Copy(NamedTuple):
    path: str
    label: str  # may be empty
    is_test: bool


def duplicate_table(dataset: Dataset) -> Table:
    groups = _groups(dataset)
    return {
        "path": [copy.path for group in groups for copy in group],
        "group": [number for number, group in enumerate(groups, 1) for _ in group],
    }


def warn_of_misleading_copies(dataset: Dataset) -> None:
    conflicts, leaks = [], []
    for group in _groups(dataset):
        by_label = {copy.label: copy.path for copy in group if copy.label}
        if len(by_label) > 1:
            said = [f"{path} is {label!r}" for label, path in by_label.items()]
            conflicts.append(" and ".join(said[:_MOST_NAMED]))
        tested = [copy.path for copy in group if copy.is_test]
        # A labelled one comes first, since it does the most harm.
        trained = sorted((not copy.label, copy.path) for copy in group if not copy.is_test)
        if tested and trained:
            leaks.append(f"{trained[0][1]} and {tested[0]}")
    if conflicts:
        heading = f"{len(conflicts):,} group(s) of near copies have different labels"
        logger.warning(listed(heading, conflicts), extra=OF_LABELS)
    if leaks:
        heading = f"{len(leaks):,} group(s) of near copies are in both training and test"
        heading += "; a test photo is not scored if its copy's label trains"
        logger.warning(listed(heading, leaks))


def _groups(dataset: Dataset) -> list[list[_Copy]]:
    """Of two or more. Examples without a path are named by their rows."""
    parts = [part for part in (dataset.train, dataset.test) if part]
    if dataset.train.copies is None:
        inputs = np.concatenate([part.inputs[:] for part in parts])
        numbers = first_copies(inputs, np.arange(len(inputs)))
    else:
        numbers = np.concatenate([part.copies for part in parts if part.copies is not None])
    groups, train_size = collections.defaultdict(list), len(dataset.train.labels)
    for at in np.flatnonzero(np.bincount(numbers)[numbers] > 1).tolist():
        is_test = at >= train_size
        part, row = (parts[1], at - train_size) if is_test else (parts[0], at)
        unnamed = f"test {row}" if is_test else str(row)
        path = part.names[row] if part.names else unnamed
        label = "" if part.labels[row] == UNLABELED else dataset.class_names[part.labels[row]]
        groups[numbers[at]].append(_Copy(path, label, is_test))
    return sorted(sorted(group) for group in groups.values())
