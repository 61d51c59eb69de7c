"""The weights that a run predicts with, and their score."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from adsh_prg.core import TrainState
from adsh_prg.core.state import Variables
from adsh_prg.data.dataset import Inputs
from adsh_prg.parallel.passes import Pass
from adsh_prg.probe.scores import confusion_of
from adsh_prg.runs.results.scored import scored_examples
from adsh_prg.runs.results.unseen import MOST_PROBABILITIES
from adsh_prg.training.assembly.experiment import Experiment
from adsh_prg.training.calibration import calibrator
from adsh_prg.training.refit import refitted


class Scorer:
    def __init__(self, experiment: Experiment, check_stop: Callable[[], None]) -> None:
        self._experiment, self._check_stop = experiment, check_stop
        self._logits = Pass(lambda state, inputs, rows: experiment.learner.logits(state, inputs))
        batch_size = experiment.info.batch_size + experiment.info.pool_batch_size
        batches = math.ceil(experiment.config.calibration_size / batch_size)
        rows = experiment.seen_rows(batches * batch_size, "calibration")
        self._calibrate = calibrator(experiment, rows, batch_size)
        self._average: tuple[int, Any] = (-1, None)  # the step, and its calibrated variables
        self._refitted: Variables = {}
        self.test_logits: np.ndarray | None = None  # of the last evaluation, unless it is huge

    def logits(self, state: TrainState, inputs: Inputs) -> np.ndarray:
        return np.concatenate(list(self._logits(state, inputs)))

    def calibrated(self, state: TrainState, step: int) -> TrainState:
        """With BatchNorm statistics that suit the averaged weights."""
        if self._average[0] != step:
            self._average = step, self._calibrate(state.average)
        return state._replace(average=self._average[1])

    def for_prediction(self, state: TrainState, step: int) -> TrainState:
        """The last checkpoint is written by now, so a failed refit costs no training."""
        state, config = self.calibrated(state, step), self._experiment.config
        if not (config.refit and step == config.steps):
            return state
        if not self._refitted:
            self._refitted = refitted(
                self._experiment, state.average, self._check_stop, state.frozen
            )
        return state._replace(average=self._refitted)

    def confusion(self, state: TrainState, step: int) -> np.ndarray | None:
        """On the held-out labels or the test set, if there is either."""
        dataset = self._experiment.dataset
        name, examples = scored_examples(dataset, self._experiment.split)
        if examples is None:
            return None
        state = self.for_prediction(state, step)
        batches = self._logits(state, examples.inputs, None, self._check_stop)
        if name == "test" and len(examples.labels) * len(dataset.class_names) <= MOST_PROBABILITIES:
            self.test_logits = np.concatenate(list(batches))
            return confusion_of([self.test_logits], examples.labels)
        return confusion_of(batches, examples.labels)
