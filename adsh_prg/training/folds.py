"""Cross-validates a run, by sending each fold through its loop."""

from collections.abc import Callable

import jax
import numpy as np

from adsh_prg.config.datasets import groups_of
from adsh_prg.probe.folds import Folds, cross_validate
from adsh_prg.training.assembly import start
from adsh_prg.training.assembly.experiment import Experiment
from adsh_prg.training.assembly.labeled import LabeledData
from adsh_prg.training.loop import Observer, Stage, run_stage
from adsh_prg.training.refresh import Refresher
from adsh_prg.training.scoring import Scorer


def train_folds(
    experiment: Experiment, refresher: Refresher, scorer: Scorer, check_stop: Callable[[], None]
) -> Folds | None:
    config, dataset, given = experiment.config, experiment.dataset, experiment.split.labeled
    if not config.folds:
        return None
    initial = jax.device_get(start.fresh(experiment))

    def fit_and_predict(kept: np.ndarray, held_out: np.ndarray) -> np.ndarray:
        labeled = LabeledData.of(config, dataset, experiment.graph, kept)
        stage = Stage(config.steps, experiment.feed(labeled), refresher.before)
        state = run_stage(stage, start.placed(initial), 0, Observer(), check_stop).state
        return scorer.logits(state, dataset.train.inputs[held_out])

    labels, groups = dataset.train.labels[given], groups_of(dataset.train)[given]
    count, seed, copies = config.folds, config.split.seed, dataset.train.copies
    return cross_validate(given, labels, groups, count, seed, fit_and_predict, copies)
