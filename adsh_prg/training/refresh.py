"""Shows a method how the pool scores, on the schedule in `config.refresh`."""

from collections.abc import Callable

import jax
import numpy as np

from adsh_prg.core import TrainState
from adsh_prg.methods import PoolScores
from adsh_prg.parallel.devices import replicate
from adsh_prg.parallel.passes import Pass
from adsh_prg.training.assembly.experiment import Experiment
from adsh_prg.training.carry import Progress
from adsh_prg.training.monitoring.stopwatch import Stopwatch


class Refresher:
    def __init__(self, experiment: Experiment, check_stop: Callable[[], None]) -> None:
        self._experiment, self._check_stop = experiment, check_stop
        learner = experiment.learner
        self._refresh = jax.jit(learner.method.refresh or (lambda state, scores: state))
        self._score_pool = Pass(learner.score_pool)

    def before(self, progress: Progress, step: int, stopwatch: Stopwatch) -> Progress:
        if not self._experiment.draws.refreshes_before(step):
            return progress
        with stopwatch.paused_once("refresh", progress):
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
