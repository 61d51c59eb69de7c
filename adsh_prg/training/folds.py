"""Cross-validation, which gives each label a prediction from a model that never saw it."""

import dataclasses
from collections.abc import Callable
from typing import NamedTuple

import jax
import numpy as np

from adsh_prg.core import Learner, TrainState
from adsh_prg.data.dataset import Inputs
from adsh_prg.data.splits.holdout import assign_folds
from adsh_prg.features.graph import directions
from adsh_prg.training.assembly import start
from adsh_prg.training.assembly.data import groups_of
from adsh_prg.training.assembly.experiment import Experiment
from adsh_prg.training.assembly.network import make_network
from adsh_prg.training.carry import Progress
from adsh_prg.training.scores import confusion_matrix

_TEMPERATURES = np.geomspace(1 / 8, 8, 97)
_TYPICAL, _DOUBT = 0.85, 0.35  # the temperature before any label is seen, and its logarithm's SD


class Folds(NamedTuple):
    rows: np.ndarray  # [L] positions in the training set
    labels: np.ndarray  # [L]
    logits: np.ndarray  # [L, K]

    @property
    def confusion(self) -> np.ndarray:
        return confusion_matrix(self.labels, self.logits.argmax(1), self.logits.shape[1])

    @property
    def temperature(self) -> float:
        """Logits divided by this give confidences that are the chance of being right."""
        is_right = self.logits.argmax(1) == self.labels
        below_best = self.logits - self.logits.max(1, keepdims=True)

        def cost(temperature: float) -> float:
            confidence = 1 / np.exp(below_best / temperature).sum(1)
            # The floor keeps one wrong label from deciding.
            chances = np.where(is_right, confidence, 1 - confidence) + 0.01
            return np.log(temperature / _TYPICAL) ** 2 / (2 * _DOUBT**2) - np.log(chances).sum()

        return round(float(min(_TEMPERATURES, key=cost)), 4)


def cross_validate(experiment: Experiment, check_stop: Callable[[], None]) -> Folds | None:
    """Each fold loses its labels and stays in the pool. None if no class can spare a label."""
    config, train, labeled = experiment.config, experiment.dataset.train, experiment.split.labeled
    if not config.folds:
        return None
    groups = groups_of(train)[labeled]
    folds = assign_folds(train.labels[labeled], groups, config.folds, config.split.seed)
    if not (numbers := np.unique(folds[folds >= 0])).size:
        return None
    # A head is small, so each host trains it on one device.
    module = make_network(config, experiment.info.num_classes)
    learner = dataclasses.replace(experiment.learner, module=module, axis_name=None)
    initial = jax.device_get(start.fresh(experiment))
    state, inputs = _scaled_once(initial.state, train.inputs)
    fit = _fitter(experiment, learner, initial._replace(state=state), inputs, check_stop)
    found = np.zeros((len(labeled), experiment.info.num_classes), np.float32)
    logits_of = jax.jit(learner.logits)
    for fold in numbers:
        logits = logits_of(fit(labeled[folds != fold]), inputs[labeled])
        found[folds == fold] = np.asarray(logits)[folds == fold]
    rows = labeled[folds >= 0]
    return Folds(rows, train.labels[rows], found[folds >= 0])


def _fitter(
    experiment: Experiment,
    learner: Learner,
    initial: Progress,
    inputs: np.ndarray,
    check_stop: Callable[[], None],
) -> Callable[[np.ndarray], TrainState]:
    """`labelled rows -> the last state`, by the steps and refreshes of the run itself."""
    draws, truth = experiment.draws, experiment.dataset.train.labels
    advance = jax.jit(lambda progress, taken: progress.advanced(learner, *taken))
    refresh_by_pass = jax.jit(learner.refresh)
    refresh = jax.jit(learner.method.refresh or (lambda state, scores: state))

    def refreshed(progress: Progress, step: int) -> TrainState:
        state = progress.state
        if scores := progress.recent_scores(step):
            return state._replace(method=refresh(state.method, scores))
        rows, indices = draws.pool_sample(step)
        return refresh_by_pass(state, inputs[rows], indices)

    def fit(labeled: np.ndarray) -> TrainState:
        progress, draw = initial, draws.using(labeled)
        for step in range(experiment.config.steps):
            check_stop()
            if draws.refreshes_before(step):
                progress = progress._replace(state=refreshed(progress, step))
            progress = advance(progress, draw(step).take(inputs, truth))
        return progress.state

    return fit


def _scaled_once(state: TrainState, inputs: Inputs) -> tuple[TrainState, np.ndarray]:
    """Scaling a batch costs more than a head's whole step."""
    variables = dict(state.live)
    scaled = directions(variables.pop("normalization"), inputs)
    scaled *= inputs.shape[1] ** 0.5
    return state._replace(live=variables, average=variables), scaled
