"""Scores weights on the held-out labels or the test set."""

from collections.abc import Callable

import numpy as np

from adsh_prg.data.dataset import Dataset, Examples
from adsh_prg.data.protocols import Split
from adsh_prg.models.network import Network
from adsh_prg.run_folder import Json
from adsh_prg.training.experiment import scored_examples
from adsh_prg.training.inference import probabilities
from adsh_prg.training.scores import confusion_matrix, interval, scores
from adsh_prg.training.state import Weights


def confusion_on(
    network: Network,
    weights: Weights,
    examples: Examples,
    between_batches: Callable[[], None] = lambda: None,
) -> np.ndarray:
    rows = np.arange(len(examples.labels))
    batches = probabilities(network, weights, examples.inputs, rows, None, between_batches)
    prediction = np.concatenate([probs.argmax(-1) for probs in batches])
    return confusion_matrix(examples.labels, prediction, network.num_classes)


def _independent_counts(examples: Examples) -> np.ndarray:
    """Per class. The images of one group count as one."""
    if examples.groups is None:
        return np.bincount(examples.labels)
    return np.bincount(np.unique([examples.labels, examples.groups], axis=1)[0])


def score_sheet(dataset: Dataset, split: Split, confusion: np.ndarray | None) -> Json:
    """The part of `summary.json` that `evaluate` computes too."""
    labels = dataset.train.labels[split.labeled]
    scored_split, scored = scored_examples(dataset, split)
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
