"""The examples that the labelled batches are drawn from."""

from typing import NamedTuple, Self

import numpy as np
from ml_collections import ConfigDict

from adsh_prg.config.factories import make_spreading
from adsh_prg.data.dataset import Dataset
from adsh_prg.probe.graph import Graph
from adsh_prg.probe.spreading import spread_labels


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
    weights: np.ndarray | None  # how often each is drawn; without them, all alike
    given: np.ndarray  # the rows whose label is the user's own
    spread: SpreadLabels | None = None  # after pretraining

    @classmethod
    def of(
        cls, config: ConfigDict, dataset: Dataset, graph: Graph | None, given: np.ndarray
    ) -> Self:
        """The labels of the `given` rows, spread over the graph if the config asks for that."""
        labels, num_classes = dataset.train.labels[given], len(dataset.class_names)
        if graph is None or not config.graph.spreading:
            is_even = config.labeled_sampling == "even"
            return cls(given, labels, 1 / np.bincount(labels)[labels] if is_even else None, given)
        spreading = make_spreading(config)
        return cls(*spread_labels(graph.nodes(given), given, labels, num_classes, spreading), given)

    def class_counts(self, num_classes: int) -> tuple[int, ...]:
        """How many of each class are among as many draws as there are examples."""
        totals = np.bincount(self.labels, self.weights, num_classes)
        return tuple(np.rint(totals / totals.sum() * len(self.rows)).astype(int).tolist())
