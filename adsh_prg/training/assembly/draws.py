"""Which examples each step sees."""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from adsh_prg.core import Batch
from adsh_prg.data.dataset import UNLABELED
from adsh_prg.data.randomness import stream
from adsh_prg.data.sampler import Sampler, WeightedSampler
from adsh_prg.features.spreading import spread_labels

if TYPE_CHECKING:
    from adsh_prg.training.assembly.experiment import Experiment


class Draw(NamedTuple):
    """The examples of one step. Rows are positions in the training set."""

    labeled_rows: Any
    labels: Any
    pool_rows: Any
    pool_indices: Any  # positions in the pool
    pool_has_label: Any
    partner_rows: Any  # a neighbour of each pool example, or None

    def take(self, inputs: Any, truth: Any) -> tuple[Batch, Any]:
        """The batch, and the pool's true labels, which only the tally sees."""
        partners = None if self.partner_rows is None else inputs[self.partner_rows]
        pool = inputs[self.pool_rows], self.pool_indices, self.pool_has_label, partners
        return Batch(inputs[self.labeled_rows], self.labels, *pool), truth[self.pool_rows]


class Draws:
    def __init__(self, experiment: "Experiment") -> None:
        self._experiment, self._config = experiment, experiment.config
        config, info, method = experiment.config, experiment.info, experiment.learner.method
        self._pool_rows = experiment.split.pool.astype(np.int32)
        size, replacement = info.pool_batch_size, config.pool_sampling == "replacement"
        self._pool = Sampler(
            info.pool_size, size if method.uses_pool else 0, config.seed, "pool", replacement
        )

    def using(self, labeled: np.ndarray) -> Callable[[int], Draw]:
        """`step -> Draw`, with the labels of the `labeled` rows and no others."""
        rows, labels, sampler = self._labeled(labeled)
        rows, has_label = rows.astype(np.int32), np.isin(self._pool_rows, labeled)

        def draw(step: int) -> Draw:
            chosen, indices = sampler(step), self._pool(step)
            pool = self._pool_rows[indices], indices, has_label[indices]
            return Draw(rows[chosen], labels[chosen], *pool, self._partners(step, indices))

        return draw

    @property
    def remembered_steps(self) -> int:
        """Of how many steps the method is shown the scores, in place of a pass over the pool."""
        refresh, method = self._config.refresh, self._experiment.learner.method
        if not (method.refresh and method.uses_pool and refresh.source == "training"):
            return 0
        return min(refresh.every, -(-refresh.sample_size // self._experiment.info.pool_batch_size))

    def refreshes_before(self, step: int) -> bool:
        config, method = self._config, self._experiment.learner.method
        since_start = step - config.refresh.start
        is_due = since_start >= 0 and since_start % config.refresh.every == 0
        return bool(method.refresh) and is_due and step < min(method.refresh_until, config.steps)

    def pool_sample(self, step: int) -> tuple[np.ndarray, np.ndarray]:
        """The rows of a pass before `step`, and their positions in the pool."""
        order = stream(self._config.seed, "refresh", step).permutation(len(self._pool_rows))
        indices = np.sort(order[: self._config.refresh.sample_size]).astype(np.int32)
        return self._pool_rows[indices], indices

    def _labeled(
        self, labeled: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, Callable[[int], np.ndarray]]:
        config, info, graph = self._config, self._experiment.info, self._experiment.graph
        labels, options = self._experiment.dataset.train.labels, config.graph
        batches = info.batch_size, config.seed, "labeled"
        if not (graph and options.spreading):
            return labeled, labels[labeled], Sampler(len(labeled), *batches)
        given = np.where(np.isin(graph.rows, labeled), labels[graph.rows], UNLABELED)
        rows, spread, weights = spread_labels(
            graph, given, info.num_classes, options.spreading, options.label_weight
        )
        return rows, spread, WeightedSampler(weights, *batches)

    def _partners(self, step: int, indices: np.ndarray) -> np.ndarray | None:
        if self._config.augment.views != "neighbors" or not len(indices):
            return None
        choices = stream(self._config.seed, "partners", step)
        return self._neighbors[indices, choices.randint(len(self._neighbors.T), size=len(indices))]

    @functools.cached_property
    def _neighbors(self) -> np.ndarray:
        graph = self._experiment.graph
        assert graph
        return graph.sample[graph.neighbors_of(self._pool_rows).positions].astype(np.int32)
