"""Scores from a confusion matrix. Classes without an example are left out of the means."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

HEADLINE = ("accuracy", "balanced_accuracy", "geometric_mean")
CROSS_VALIDATED, CHECK = "cross-validated", "check"
FOLDS_CAVEAT = (
    "This score is only a rough guide. Labels that were chosen are no random sample, so it can "
    "fall while the model improves. A class needs two labels, from different groups, to be scored; "
    "the interval allows for any recall in the others."
)
Z = 1.959964  # standard deviations that hold 95%


def confusion_matrix(truth: np.ndarray, prediction: np.ndarray, num_classes: int) -> np.ndarray:
    """[K, K] counts, by true class and prediction."""
    counts = np.zeros((num_classes, num_classes), np.int32)
    np.add.at(counts, (truth, prediction), 1)
    return counts


def confusion_of(batches: Iterable[np.ndarray], labels: np.ndarray) -> np.ndarray:
    """`batches` are [B, K] logits or probabilities."""
    predictions = []
    for batch in batches:
        predictions.append(batch.argmax(-1))
    return confusion_matrix(labels, np.concatenate(predictions), batch.shape[-1])


def scores(confusion: np.ndarray | None) -> dict[str, Any]:
    """The headline scores and the recall per class, or nulls with nothing to score."""
    if confusion is None:
        return dict.fromkeys([*HEADLINE, "per_class_recall"])
    per_class = ratios(confusion.diagonal(), confusion.sum(1))
    recall = np.array([value for value in per_class if value is not None])
    return {
        "accuracy": float(confusion.trace() / confusion.sum()),
        "balanced_accuracy": float(recall.mean()),
        "geometric_mean": float(np.exp(np.log(recall).mean())) if recall.all() else 0.0,
        "per_class_recall": per_class,
    }


def interval(balanced_accuracy: float, counts: np.ndarray) -> list[float]:
    """Wilson's 95% interval for a mean of recalls, from each class's independent examples.

    The mean of K recalls varies at most as one share of K² / Σ(1 / n_k) examples does.
    """
    counts = counts[counts > 0]
    spread = Z**2 * np.sum(1 / counts) / len(counts) ** 2
    reach = np.sqrt(spread * balanced_accuracy * (1 - balanced_accuracy) + spread**2 / 4)
    bounds = (balanced_accuracy + spread / 2 + np.array([-reach, reach])) / (1 + spread)
    return np.clip(bounds, 0, 1).tolist()


def widened(bounds: Sequence[float], scored_share: float) -> list[float]:
    """From the interval of that share of the classes. The others may have any recall."""
    low, high = bounds
    return [scored_share * low, scored_share * high + (1 - scored_share)]


def ratios(parts: np.ndarray, wholes: np.ndarray) -> list[float | None]:
    return [
        float(part / whole) if whole else None for part, whole in zip(parts, wholes, strict=True)
    ]
