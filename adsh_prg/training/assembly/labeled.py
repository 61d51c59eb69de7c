"""The examples that the labelled batches are drawn from."""

from typing import NamedTuple, Self

import numpy as np
from ml_collections import ConfigDict

from adsh_prg.config.factories import make_spreading
from adsh_prg.data.dataset import Dataset
from adsh_prg.probe.graph import Graph
from adsh_prg.probe.spreading import spread_labels


class LabeledData(NamedTuple):
    rows: np.ndarray  # positions in the training set
    labels: np.ndarray
    weights: np.ndarray | None  # how often each is drawn; without them, all alike
    given: np.ndarray  # the rows whose label is the user's own

    @classmethod
    def of(
        cls, config: ConfigDict, dataset: Dataset, graph: Graph | None, given: np.ndarray
    ) -> Self:
        """The labels of the `given` rows, spread over the graph if the config asks for that."""
        labels, num_classes = dataset.train.labels[given], len(dataset.class_names)
        if graph is None or not config.graph.spreading:
            return cls(given, labels, None, given)
        spreading = make_spreading(config)
        return cls(*spread_labels(graph.nodes(given), given, labels, num_classes, spreading), given)

    def class_counts(self, num_classes: int) -> tuple[int, ...]:
        """How many of each class are among as many draws as there are examples."""
        totals = np.bincount(self.labels, self.weights, num_classes)
        return tuple(np.rint(totals / totals.sum() * len(self.rows)).astype(int).tolist())
