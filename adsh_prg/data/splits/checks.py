"""Finds a data set's checks, and what must be kept from the model together with them."""

import dataclasses
from typing import NamedTuple, Self

import numpy as np

from adsh_prg.data.dataset import UNLABELED, Dataset, Examples, copies_of, groups_of


class CheckRows(NamedTuple):
    """Sorted positions in the training set."""

    labeled: np.ndarray
    waiting: np.ndarray  # drawn, and not labelled yet
    withheld: np.ndarray  # neither labels nor pool: the labelled checks, and their near copies

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        train, none = dataset.train, np.zeros(0, int)
        if not (dataset.checks and train.names):
            return cls(none, none, none)
        is_check = np.array([name in dataset.checks for name in train.names])
        has_label = train.labels != UNLABELED
        copies = copies_of(train)
        is_withheld = np.isin(copies, np.intersect1d(copies[is_check], copies[has_label]))
        return cls(*map(np.flatnonzero, [is_check & has_label, is_check & ~has_label, is_withheld]))


class CheckSample(NamedTuple):
    """A random sample of a folder: the checks, and any photos in it whose labels train."""

    examples: Examples  # without a label where one waits, or was set aside
    rows: np.ndarray  # [N] positions in the training set; −1 for a check that was set aside
    weights: np.ndarray  # [N] in a score; 0 for one that was not reached yet
    is_uniform: np.ndarray  # [N] False for one that topped up a rare class
    is_covered: np.ndarray  # for each training example; False if it joined, and its checks wait
    pictures: np.ndarray | None = None  # digests of those that are covered

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        """Of the checks alone, as the data set describes them."""
        train, (labeled, waiting, _) = dataset.train, CheckRows.of(dataset)
        rows = np.union1d(labeled, waiting)
        examples = train.subset(rows)
        if len(rows):
            examples = dataclasses.replace(examples, groups=groups_of(train)[rows])
        checks = [dataset.checks[name] for name in examples.names or ()]
        weights = np.array([check.weight for check in checks]) * np.isin(rows, labeled)
        is_uniform = np.array([check.is_uniform for check in checks], bool)
        return cls(examples, rows, weights, is_uniform, np.ones(len(train.labels), bool))

    @property
    def scored(self) -> np.ndarray:
        """The positions among the `examples` of those whose labels count in a score."""
        return np.flatnonzero((self.examples.labels != UNLABELED) & (self.weights > 0))


def training_labels(dataset: Dataset) -> np.ndarray:
    """The training set's labels, without those that are withheld."""
    labels = dataset.train.labels.copy()
    labels[CheckRows.of(dataset).withheld] = UNLABELED
    return labels
