"""What the loop carries from step to step in each stage, and what a checkpoint holds."""

from typing import Any, NamedTuple

import jax
import numpy as np

from adsh_prg.core import Batch, Learner, Pretrainer, PretrainReport, PretrainState, TrainState
from adsh_prg.core.batch_axis import BatchAxis
from adsh_prg.methods import Info, PoolScores
from adsh_prg.runs.checkpoints import Arrays, from_arrays
from adsh_prg.training.tally import Tally


class Progress(NamedTuple):
    state: TrainState
    tally: Tally
    recent: PoolScores | None = None  # [steps, U] each, as a ring; for refreshing without a pass

    @classmethod
    def starting(cls, state: TrainState, info: Info, remembered_steps: int) -> "Progress":
        shape = remembered_steps, info.pool_batch_size
        rings: list[Any] = [np.zeros(shape, kind) for kind in (np.float32, np.int32, np.int32)]
        return cls(
            state, Tally.empty(info.num_classes), PoolScores(*rings) if remembered_steps else None
        )

    @property
    def step(self) -> jax.Array:
        return self.state.step

    def advanced(self, learner: Learner, batch: Batch, pool_truth: jax.Array) -> "Progress":
        state, report, scores = learner.scored_step(self.state, batch)
        truth = BatchAxis(learner.axis_name).gather(pool_truth)
        recent = self.recent and jax.tree.map(
            lambda ring, new: ring.at[self.step % len(ring)].set(new), self.recent, scores
        )
        return Progress(state, self.tally.add(report, truth), recent)

    def recent_scores(self, step: int) -> PoolScores | None:
        """None where a refresh needs a pass over the pool."""
        if not (self.recent and step):
            return None
        return jax.tree.map(lambda ring: np.asarray(ring)[:step].ravel(), self.recent)

    def by_name(self) -> dict[str, Any]:
        """Frozen parameters are read from the pretrained weights again, and never saved."""
        state = self.state._replace(frozen=None)
        return {**state._asdict(), "tally": self.tally, "recent": self.recent}


class PretrainProgress(NamedTuple):
    state: PretrainState
    sums: PretrainReport  # over the steps since the last log line
    summed_steps: Any  # []

    @classmethod
    def starting(cls, state: PretrainState) -> "PretrainProgress":
        return cls(state, PretrainReport(*np.zeros(2, np.float32)), np.zeros((), np.int32))

    @property
    def step(self) -> jax.Array:
        return self.state.step

    def advanced(self, pretrainer: Pretrainer, inputs: jax.Array) -> "PretrainProgress":
        state, report = pretrainer.step(self.state, inputs)
        sums = jax.tree.map(lambda total, new: total + new, self.sums, report)
        return PretrainProgress(state, sums, self.summed_steps + 1)

    def by_name(self) -> dict[str, Any]:
        """As in the second stage, frozen parameters are never saved."""
        return self._replace(state=self.state._replace(frozen=None))._asdict()

    def restored(self, arrays: Arrays) -> "PretrainProgress":
        """A checkpoint's progress, with the frozen parameters of this one."""
        saved = PretrainProgress(**from_arrays(self.by_name(), arrays))
        return saved._replace(state=saved.state._replace(frozen=self.state.frozen))
