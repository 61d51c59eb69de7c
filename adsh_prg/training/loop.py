"""The training loop, from any step to the last. A run and each of its folds go through it."""

import collections
import contextlib
from collections.abc import Callable

import jax
import numpy as np

from adsh_prg.core import TrainState
from adsh_prg.errors import Stopped
from adsh_prg.methods import PoolScores
from adsh_prg.parallel.devices import replicate
from adsh_prg.parallel.passes import Pass
from adsh_prg.training.assembly.experiment import Experiment
from adsh_prg.training.assembly.labeled import LabeledData
from adsh_prg.training.carry import Progress

STEPS_IN_FLIGHT = 2  # keeps the device busy, and a stop prompt


class Observer:
    """What a loop does besides training. This one does nothing, which suits a fold."""

    def between_steps(self, progress: Progress, step: int) -> Progress:
        """Also before the first step and after the last. It may empty the tally."""
        return progress

    def on_stop(self, progress: Progress, step: int) -> None:
        pass

    def stepping(self, progress: Progress) -> contextlib.AbstractContextManager[None]:
        return contextlib.nullcontext()

    def refreshing(self, progress: Progress) -> contextlib.AbstractContextManager[None]:
        return contextlib.nullcontext()


class Loop:
    def __init__(self, experiment: Experiment, check_stop: Callable[[], None]) -> None:
        self._experiment, self._check_stop = experiment, check_stop
        learner = experiment.learner
        self._refresh = jax.jit(learner.method.refresh or (lambda state, scores: state))
        self._score_pool = Pass(learner.score_pool)

    def run(
        self, progress: Progress, first_step: int, labeled: LabeledData, observer: Observer
    ) -> TrainState:
        """Returns the last state, or raises `Stopped`."""
        experiment, step = self._experiment, first_step
        advance = experiment.feed(labeled)
        in_flight: collections.deque[jax.Array] = collections.deque()
        while True:
            try:
                ready = observer.between_steps(progress, step)
                if step == experiment.config.steps:
                    return ready.state
                if experiment.draws.refreshes_before(step):
                    with observer.refreshing(ready):
                        ready = self._refreshed(ready, step)
                self._check_stop()
            except Stopped:
                observer.on_stop(progress, step)
                raise
            with observer.stepping(ready):
                progress, finished = advance(ready, step)
                in_flight.append(finished)
                # The first step compiles, and must be over before the clock starts.
                while len(in_flight) > (0 if step == first_step else STEPS_IN_FLIGHT):
                    in_flight.popleft().block_until_ready()
            step += 1

    def _refreshed(self, progress: Progress, step: int) -> Progress:
        state = progress.state
        scores = replicate(progress.recent_scores(step) or self._pass_scores(state, step))
        method = replicate(self._refresh(state.method, scores))
        return progress._replace(state=state._replace(method=method))

    def _pass_scores(self, state: TrainState, step: int) -> PoolScores:
        rows, indices = self._experiment.draws.pool_sample(step)
        inputs = self._experiment.dataset.train.inputs
        parts = self._score_pool(state, inputs, rows, self._check_stop)
        confidence, prediction = map(np.concatenate, zip(*parts, strict=True))
        return PoolScores(confidence, prediction, indices)  # type: ignore[arg-type]
