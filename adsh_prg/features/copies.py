"""Marks the near copies among a data set's photos, by their features and their looks."""

import dataclasses
from pathlib import Path

import numpy as np

from adsh_prg.data import derived
from adsh_prg.data.dataset import Dataset, Examples
from adsh_prg.probe.questions.duplicates import connected, near_copies
from adsh_prg.probe.questions.same_picture import same_pictures

# Those of the last data set, since a project reads the same photos for every question.
_known: dict[object, np.ndarray] = {}


def with_near_copies(dataset: Dataset, cache_root: Path) -> Dataset:
    """They also join one group, so that they are held out together."""
    train, test = dataset.train, dataset.test
    sizes = len(train.labels), len(test.labels) if test else 0
    key = dataset.content_digest, dataset.encoder, train.looks is None, sizes
    if (copies := _known.get(key)) is None:
        if len(train.labels) < derived.LEAST_EXAMPLES:
            copies = _copies_in(dataset)
        else:
            found = derived.kept(
                cache_root / "copies", key, lambda: {"copies": _copies_in(dataset)}
            )
            copies = found["copies"]
        _known.clear()
        _known[key] = copies
    in_train, in_test = np.split(copies, [len(train.labels)])
    return dataclasses.replace(
        dataset, train=_marked(train, in_train), test=test and _marked(test, in_test)
    )


def _copies_in(dataset: Dataset) -> np.ndarray:
    """For the training examples, and then the test set."""
    parts = [part for part in (dataset.train, dataset.test) if part]
    copies = near_copies(np.concatenate([part.inputs[:] for part in parts]))
    if looks := [part.looks for part in parts if part.looks is not None]:
        copies = _joined(copies, same_pictures(np.concatenate(looks)))
    return copies


def _marked(examples: Examples, copies: np.ndarray) -> Examples:
    groups = _joined(copies, copies if examples.groups is None else examples.groups)
    return dataclasses.replace(examples, copies=copies, groups=groups)


def _joined(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """[N] a number that is shared by all rows which either numbering puts together."""
    firsts = np.concatenate([_first_with_same(first), _first_with_same(second)])
    return connected(np.tile(np.arange(len(first)), 2), firsts, len(first))


def _first_with_same(numbers: np.ndarray) -> np.ndarray:
    _, firsts, places = np.unique(numbers, return_index=True, return_inverse=True)
    return firsts[places]
