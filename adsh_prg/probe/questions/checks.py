"""Scores from a sample that no model has learnt from: checks, or a test set."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from adsh_prg.probe.scores import Z, balanced_interval, interval, widened

LEAST_CHECKS = 50  # for a score
_MOST_UNSEEN = 0.1  # of the classes, but for a single one, that checks may lack and give the score


def missing_checks(labels: np.ndarray, num_classes: int) -> int:
    """About how many more checks it takes for a score, given the labels of those so far.

    >>> missing_checks(np.arange(30) % 3, 3), missing_checks(np.arange(50), 100)
    (20, 117)
    """
    count, unseen = len(labels), num_classes - len(np.unique(labels))
    allowed = max(1, _MOST_UNSEEN * num_classes)
    if unseen <= allowed:
        return max(0, LEAST_CHECKS - count)
    # The share of unseen classes falls about exponentially, and that fastest if all are even.
    rate = -math.log(unseen / num_classes) / count if count >= LEAST_CHECKS else 1 / num_classes
    further = math.ceil(math.log(unseen / allowed) / rate)
    return max(LEAST_CHECKS - count, further)


class Gain(NamedTuple):
    value: float
    low: float  # with `high`, a 95% interval
    high: float


class Sample(NamedTuple):
    """Labelled examples that no model has learnt from: checks, or a test set."""

    labels: np.ndarray  # [N]
    weights: np.ndarray  # [N]
    groups: np.ndarray  # [N] The examples of one group and class count as one for an interval.
    num_classes: int
    skipped: Sequence[float] = ()  # the weights of further examples, which have no label

    def confusion(self, guesses: np.ndarray) -> np.ndarray:
        """[K, K] weights, by true class and guess."""
        totals = np.zeros((self.num_classes, self.num_classes))
        np.add.at(totals, (self.labels, guesses), self.weights)
        return totals

    def balanced_accuracy(self, is_right: np.ndarray) -> float:
        return min(1.0, float(self._shares @ is_right))

    def interval(self, is_right: np.ndarray) -> list[float]:
        """Of the balanced accuracy. A class without an example may have any recall.

        The examples that were skipped may be of any class, and right or wrong.
        """
        counts, recalls = self.effective_counts, self.recalls(is_right)
        low, _ = balanced_interval(self._lowered_by_skipped(recalls), counts)
        _, high = balanced_interval(1 - self._lowered_by_skipped(1 - recalls), counts)
        return widened([low, high], np.count_nonzero(counts) / self.num_classes)

    def recalls(self, is_right: np.ndarray) -> np.ndarray:
        """[K], with 0 for a class without an example."""
        right, totals = (
            np.bincount(self.labels, self.weights * x, self.num_classes) for x in (is_right, 1)
        )
        return right / np.where(totals > 0, totals, 1)

    def precision_intervals(
        self, guesses: np.ndarray, guesses_of_skipped: Sequence[int] = ()
    ) -> list[list[float] | None]:
        """For each class, from the examples that were taken for it."""
        by_guess = self._replace(labels=guesses)
        shares, counts = by_guess.recalls(guesses == self.labels), by_guess.independent_counts
        totals = np.bincount(guesses, self.weights, self.num_classes)
        skipped = np.bincount(np.array(guesses_of_skipped, int), self.skipped, self.num_classes)
        answered = totals / np.maximum(totals + skipped, 1e-9)
        return [
            widened(interval(min(share, 1), count), part) if count else None
            for share, count, part in zip(shares, counts, answered.tolist(), strict=True)
        ]

    def gain(self, was_right: np.ndarray, is_right: np.ndarray) -> Gain:
        """In balanced accuracy, from one model to another.

        Only the examples on which they differ add to its variance (McNemar, Psychometrika 1947).
        One more such example is assumed, so that a small sample never seems certain.
        """
        changes = self._shares * (is_right.astype(int) - was_right)
        by_group = np.bincount(np.unique(self.groups, return_inverse=True)[1], changes)
        one_more = self._shares @ self._shares
        value, reach = changes.sum(), Z * np.sqrt(by_group @ by_group + one_more**2)
        return Gain(float(value), float(value - reach), float(value + reach))

    @property
    def effective_counts(self) -> np.ndarray:
        """[K] the `independent_counts` that a recall rests on.

        Top-ups do not raise that above the class's weight, since they come from what the model
        finds, and say nothing of what it overlooks.
        """
        totals = np.bincount(self.labels, self.weights, self.num_classes)
        return np.minimum(self.independent_counts, totals)

    @property
    def independent_counts(self) -> np.ndarray:
        """[K] how many independent examples of equal weight each class is worth (Kish, 1965)."""
        (classes, _), units = np.unique([self.labels, self.groups], axis=1, return_inverse=True)
        weights = np.bincount(units.ravel(), self.weights)
        totals = np.bincount(classes, weights, self.num_classes)
        squares = np.bincount(classes, weights**2, self.num_classes)
        return totals**2 / np.where(squares > 0, squares, 1)

    def _lowered_by_skipped(self, shares: np.ndarray) -> np.ndarray:
        """[K] if each skipped example were a miss of the class where that does most harm."""
        totals = np.bincount(self.labels, self.weights, self.num_classes)
        hits = shares * totals
        for weight in self.skipped:
            harm = hits / totals.clip(1e-9) - hits / (totals + weight)
            totals[harm.argmax()] += weight
        return hits / totals.clip(1e-9)

    @property
    def _shares(self) -> np.ndarray:
        """[N] each example's part in a mean over the classes."""
        totals = np.bincount(self.labels, self.weights)
        return self.weights / totals[self.labels] / np.count_nonzero(totals)
