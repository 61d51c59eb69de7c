"""The examples that the labelled batches are drawn from."""

from typing import NamedTuple, Self

import numpy as np


class SpreadLabels(NamedTuple):
    """What the pretrained features make of the labels, sorted by class."""

    rows: np.ndarray  # positions in the training set
    labels: np.ndarray
    starts: np.ndarray  # [K + 1] where each class begins

    @classmethod
    def of(cls, rows: np.ndarray, labels: np.ndarray, num_classes: int) -> Self:
        order = np.argsort(labels, kind="stable")
        starts = np.searchsorted(labels[order], range(num_classes + 1))
        return cls(rows[order], labels[order], starts)

    def random_rows(self, labels: np.ndarray, rng: np.random.RandomState) -> np.ndarray:
        """For each of the `labels`, an example that has it."""
        return self.rows[rng.randint(self.starts[labels], self.starts[labels + 1])]


class LabeledData(NamedTuple):
    rows: np.ndarray  # positions in the training set
    labels: np.ndarray
    is_even: bool  # whether each class is drawn equally often, or else each example
    spread: SpreadLabels | None = None  # after pretraining

    def class_counts(self, num_classes: int) -> tuple[int, ...]:
        """How many of each class are among as many draws as there are examples."""
        counts = np.bincount(self.labels, minlength=num_classes)
        if self.is_even:
            counts = np.where(counts > 0, round(len(self.rows) / np.count_nonzero(counts)), 0)
        return tuple(counts.tolist())
