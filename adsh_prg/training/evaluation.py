"""Scores weights on the held-out labels or the test set."""

from collections.abc import Callable

import numpy as np

from adsh_prg.data.dataset import Dataset, Examples
from adsh_prg.data.protocols import Split
from adsh_prg.models.layers import Network
from adsh_prg.run_folder import Json
from adsh_prg.training.experiment import scored_examples
from adsh_prg.training.inference import probabilities
from adsh_prg.training.scores import confusion_matrix, scores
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


def score_sheet(dataset: Dataset, split: Split, confusion: np.ndarray | None) -> Json:
    """The part of `summary.json` that `evaluate` computes too."""
    labels = dataset.train.labels[split.labeled]
    return {
        "scored_split": scored_examples(dataset, split)[0],
        "scored_count": 0 if confusion is None else int(confusion.sum()),
        **scores(confusion),
        "class_names": list(dataset.class_names),
        "labeled_counts": np.bincount(labels, minlength=len(dataset.class_names)).tolist(),
        "confusion_matrix": None if confusion is None else confusion.tolist(),
    }
