"""Scores weights on the held-out labels or the test set."""

from collections.abc import Iterable

import numpy as np

from adsh_prg.data.dataset import Dataset, Examples
from adsh_prg.data.splits.protocols import Split
from adsh_prg.runs.folder import Json
from adsh_prg.training.assembly.data import scored_examples
from adsh_prg.training.folds import Folds
from adsh_prg.training.scores import confusion_matrix, interval, scores

CROSS_VALIDATED = "cross-validated"


def confusion_of(batches: Iterable[np.ndarray], labels: np.ndarray) -> np.ndarray:
    """`batches` are [B, K] logits or probabilities."""
    best, widths = zip(*((batch.argmax(-1), batch.shape[-1]) for batch in batches), strict=True)
    return confusion_matrix(labels, np.concatenate(best), widths[0])


def _independent_counts(examples: Examples) -> np.ndarray:
    """Per class. The images of one group count as one."""
    if examples.groups is None:
        return np.bincount(examples.labels)
    return np.bincount(np.unique([examples.labels, examples.groups], axis=1)[0])


def score_sheet(
    dataset: Dataset, split: Split, confusion: np.ndarray | None, folds: Folds | None = None
) -> Json:
    """The part of `summary.json` that `evaluate` computes too."""
    labels = dataset.train.labels[split.labeled]
    scored_split, scored = scored_examples(dataset, split)
    if folds and not scored:
        scored_split, scored = CROSS_VALIDATED, dataset.train.subset(folds.rows)
    results = scores(confusion)
    return {
        "scored_split": scored_split,
        "scored_count": 0 if confusion is None else int(confusion.sum()),
        **results,
        "balanced_accuracy_interval": scored
        and interval(results["balanced_accuracy"], _independent_counts(scored)),
        "class_names": list(dataset.class_names),
        "labeled_counts": np.bincount(labels, minlength=len(dataset.class_names)).tolist(),
        "confusion_matrix": None if confusion is None else confusion.tolist(),
    }
