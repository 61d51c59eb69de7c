"""Which examples each step sees."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from ml_collections import ConfigDict

from adsh_prg.core import Batch
from adsh_prg.data.randomness import stream
from adsh_prg.data.sampler import EvenSampler, Sampler
from adsh_prg.methods import Method
from adsh_prg.training.assembly.labeled import LabeledData, SpreadLabels


class Draw(NamedTuple):
    """The examples of one step. Rows are positions in the training set."""

    labeled_rows: Any
    labels: Any
    pool_rows: Any
    pool_indices: Any  # positions in the pool
    pool_has_label: Any

    def take(self, inputs: Any, truth: Any) -> tuple[Batch, Any]:
        """The batch, and the pool's true labels, which only the tally sees."""
        pool = inputs[self.pool_rows], self.pool_indices, self.pool_has_label
        return Batch(inputs[self.labeled_rows], self.labels, *pool), truth[self.pool_rows]


class Draws:
    """Called with a step, it gives that step's `Draw`."""

    def __init__(
        self, config: ConfigDict, method: Method, pool: np.ndarray, labeled: LabeledData
    ) -> None:
        self._config, self._method, self._labeled = config, method, labeled
        self._pool_rows = pool.astype(np.int32)
        self._pool_batch_size = config.batch_size * config.unlabeled_ratio
        drawn = self._pool_batch_size if method.uses_pool else 0
        replacement = config.pool_sampling == "replacement"
        self._pool = Sampler(len(pool), drawn, config.seed, "pool", replacement)
        self._has_label = np.isin(pool, labeled.rows)
        batches = config.batch_size, config.seed, "labeled"
        self._choose: Callable[[int], np.ndarray] = Sampler(len(labeled.rows), *batches)
        if labeled.is_even:
            self._choose = EvenSampler(labeled.labels, *batches)

    def __call__(self, step: int) -> Draw:
        labeled, chosen, indices = self._labeled, self._choose(step), self._pool(step)
        rows, labels = labeled.rows[chosen].astype(np.int32), labeled.labels[chosen]
        if labeled.spread:
            rows = self._partly_spread(rows, labels, labeled.spread, step)
        return Draw(rows, labels, self._pool_rows[indices], indices, self._has_label[indices])

    def _partly_spread(
        self, rows: np.ndarray, labels: np.ndarray, spread: SpreadLabels, step: int
    ) -> np.ndarray:
        """Others of the same classes replace all rows at first, and none after the hand-over."""
        config = self._config
        share = 1 - step / (config.pretrain.handover * config.steps)
        if share <= 0:
            return rows
        rng = stream(config.seed, "handover", step)
        is_replaced = rng.random_sample(len(rows)) < share
        return np.where(is_replaced, spread.random_rows(labels, rng), rows).astype(np.int32)

    @property
    def remembered_steps(self) -> int:
        """How many of the last steps' pool scores a refresh reads. With 0, it makes a pass."""
        refresh, method = self._config.refresh, self._method
        if not (method.refresh and method.uses_pool and refresh.source == "training"):
            return 0
        return min(refresh.every, math.ceil(refresh.sample_size / self._pool_batch_size))

    def refreshes_before(self, step: int) -> bool:
        config, method = self._config, self._method
        since_start = step - config.refresh.start
        is_due = since_start >= 0 and since_start % config.refresh.every == 0
        return bool(method.refresh) and is_due and step < min(method.refresh_until, config.steps)

    def pool_sample(self, step: int) -> tuple[np.ndarray, np.ndarray]:
        """The rows of a pass before `step`, and their positions in the pool."""
        order = stream(self._config.seed, "refresh", step).permutation(len(self._pool_rows))
        indices = np.sort(order[: self._config.refresh.sample_size]).astype(np.int32)
        return self._pool_rows[indices], indices
