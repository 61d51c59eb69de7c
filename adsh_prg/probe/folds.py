"""Cross-validation, which gives each label a prediction from a model that never saw it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from adsh_prg.data.randomness import stream
from adsh_prg.probe.scores import confusion_matrix

ALWAYS_TRAINED = -1  # in place of a fold
_TEMPERATURES = np.geomspace(1 / 8, 8, 97)
# What the temperature is taken to be before any label is seen, and the SD of its logarithm.
_PRIOR_TEMPERATURE, _PRIOR_DEVIATION = 0.7, 0.35


class Folds(NamedTuple):
    rows: np.ndarray  # [L] positions in the training set
    labels: np.ndarray  # [L]
    logits: np.ndarray  # [L, K]

    @property
    def confusion(self) -> np.ndarray:
        return confusion_matrix(self.labels, self.logits.argmax(1), self.logits.shape[1])

    def fit_temperature(self) -> float:
        """Logits divided by it give confidences that are the chance of being right."""
        is_right = self.logits.argmax(1) == self.labels
        below_best = self.logits - self.logits.max(1, keepdims=True)

        def cost(temperature: float) -> float:
            confidence = 1 / np.exp(below_best / temperature).sum(1)
            # The floor keeps one wrong label from deciding.
            chances = np.where(is_right, confidence, 1 - confidence) + 0.01
            surprise = np.log(temperature / _PRIOR_TEMPERATURE) / _PRIOR_DEVIATION
            return surprise**2 / 2 - np.log(chances).sum()

        return round(float(min(_TEMPERATURES.tolist(), key=cost)), 4)


def cross_validate(
    rows: np.ndarray,
    labels: np.ndarray,
    groups: np.ndarray,
    count: int,
    seed: int,
    fit_and_predict: Callable[[np.ndarray, np.ndarray], np.ndarray],
    copies: np.ndarray | None = None,
) -> Folds | None:
    """Each fold loses its labels and stays in the pool. None if no class can spare a label.

    Args:
        rows: [L] the labelled examples, which `labels` and `groups` describe.
        count: Of the folds. With 0 there is no cross-validation.
        fit_and_predict: (rows to learn from, other rows) -> the logits of the others.
        copies: A number for every example, which near copies share. Those are in one group, and
            of those with one label only the first is scored.

    >>> labels = np.array([0, 0, 1, 1])
    >>> def always_the_first_class(kept, held_out):
    ...     return np.tile([1.0, 0.0], (len(held_out), 1))
    >>> folds = cross_validate(np.arange(4), labels, np.arange(4), 2, 0, always_the_first_class)
    >>> folds.confusion.tolist()
    [[2, 0], [2, 0]]
    """
    if count == 0 or not len(rows):
        return None
    distinct = np.arange(len(rows))
    if copies is not None:
        distinct = np.sort(np.unique([copies[rows], labels], axis=1, return_index=True)[1])
    folds = assign_folds(labels[distinct], groups[distinct], count, seed)
    held_out = [distinct[folds == fold] for fold in range(count) if fold in folds]
    if not held_out:
        return None
    logits = [
        fit_and_predict(rows[~np.isin(groups, groups[held])], rows[held]) for held in held_out
    ]
    scored = np.concatenate(held_out)
    order = np.argsort(scored)
    return Folds(rows[scored[order]], labels[scored[order]], np.concatenate(logits)[order])


def assign_folds(labels: np.ndarray, groups: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Each label's fold, with whole groups, and with each class spread as evenly as they allow.

    A fold that held all of a class could not be predicted, so such labels are `ALWAYS_TRAINED`,
    with their groups.
    """
    folds = np.full(len(labels), ALWAYS_TRAINED)
    totals = np.bincount(labels)
    held, sizes = np.zeros((count, len(totals)), int), np.zeros(count, int)
    order = np.argsort(groups, kind="stable")
    members = np.split(order, np.flatnonzero(np.diff(groups[order])) + 1)
    shuffled = [members[at] for at in stream(seed, "folds").permutation(len(members))]
    for group in sorted(shuffled, key=len, reverse=True):
        classes, counts = np.unique(labels[group], return_counts=True)
        after = held[:, classes] + counts
        emptiest_first = np.lexsort([sizes, (after / totals[classes]).sum(1)])
        for fold in emptiest_first:
            if (after[fold] < totals[classes]).all():
                folds[group], held[fold, classes] = fold, after[fold]
                sizes[fold] += len(group)
                break
    return folds
