"""Scores from a confusion matrix. Classes without an example are left out of the means."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from scipy import optimize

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


def interval(share: float, count: float) -> list[float]:
    """Wilson's 95% interval for a share among `count` independent examples (JASA 1927)."""
    spread = Z**2 / count
    reach = np.sqrt(spread * share * (1 - share) + spread**2 / 4)
    bounds = (share + spread / 2 + np.array([-reach, reach])) / (1 + spread)
    return np.clip(bounds, 0, 1).tolist()


def balanced_interval(recalls: np.ndarray, counts: np.ndarray) -> list[float]:
    """A 95% interval for the mean of the recalls of those classes that have examples.

    It spans two intervals. One supposes that all classes have the same recall, and so suits many
    classes with few examples each. The other lets a small class alone be far off.

    Args:
        counts: [K] how many independent examples each recall rests on.
    """
    recalls, counts = np.clip(recalls[counts > 0], 0, 1), counts[counts > 0]
    low, high = interval(float(recalls.mean()), len(counts) ** 2 / np.sum(1 / counts))
    return [
        min(low, _lowest_mean(recalls, counts)),
        max(high, 1 - _lowest_mean(1 - recalls, counts)),
    ]


def _lowest_mean(shares: np.ndarray, counts: np.ndarray) -> float:
    """The lower end of the score interval for a mean of shares.

    That is the lowest mean whose likeliest shares Pearson's test does not reject (Martín Andrés et
    al., Statistical Methods in Medical Research 2011).
    """

    def likeliest(pull: float) -> np.ndarray:
        """It solves count · (share − p) = pull · p · (1 − p), where `pull` lowers the mean."""
        root = np.sqrt(np.maximum((counts + pull) ** 2 - 4 * pull * counts * shares, 0))
        return 2 * counts * shares / (counts + pull + root)

    def excess(pull: float) -> float:
        return pull * np.sum(shares - likeliest(pull)) - Z**2

    if shares.sum() < 1e-9:
        return 0.0
    return float(likeliest(optimize.brentq(excess, 0, 1e12)).mean())


def widened(bounds: Sequence[float], scored_share: float) -> list[float]:
    """From the interval of that share of the classes or examples. The others may have any."""
    low, high = bounds
    return [scored_share * low, scored_share * high + (1 - scored_share)]


def ratios(parts: np.ndarray, wholes: np.ndarray) -> list[float | None]:
    return [
        float(part / whole) if whole else None for part, whole in zip(parts, wholes, strict=True)
    ]
