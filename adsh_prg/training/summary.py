"""What a network run writes of itself: the description at the start, and the summary at the end."""

import statistics
from collections.abc import Callable

import jax
import numpy as np

from adsh_prg.core import TrainState
from adsh_prg.core.network import REFIT
from adsh_prg.data.dataset import Inputs
from adsh_prg.probe.folds import Folds
from adsh_prg.probe.scores import HEADLINE
from adsh_prg.runs.checkpoints import Arrays
from adsh_prg.runs.folder import Json, RunFolder
from adsh_prg.runs.record import Record
from adsh_prg.runs.results import writing
from adsh_prg.training.assembly.experiment import Experiment
from adsh_prg.training.monitoring.stopwatch import Timing

_RECENT_EVALUATIONS = 20


def describe_run(experiment: Experiment, folder: RunFolder, record: Record) -> None:
    folder.remove("summary")
    writing.write_split(folder, experiment.dataset, experiment.split, experiment.inherited)
    writing.write_record(folder, experiment.dataset, record)


def result_arrays(
    experiment: Experiment,
    record: Record,
    state: TrainState,
    logits_of: Callable[[Inputs], np.ndarray],
    folds: Folds | None,
) -> dict[str, Arrays]:
    """What later commands need, by the stem of its file."""
    scaling = jax.device_get(state.average["normalization"])
    data = experiment.dataset, experiment.split, experiment.graph
    arrays = writing.result_arrays(record, *data, scaling, logits_of, folds)
    if experiment.config.refit:
        arrays[REFIT] = jax.device_get(state.average[REFIT])
    return arrays


def summarize(
    experiment: Experiment,
    folder: RunFolder,
    records: list[Json],
    timing: Timing,
    sheet: Json,
    arrays: dict[str, Arrays],
) -> Json:
    recent = [record for record in records if "accuracy" in record][-_RECENT_EVALUATIONS:]
    training = {
        "step": experiment.config.steps,
        "method": experiment.config.method,
        "loss": records[-1]["loss"],
        "steps_per_second": timing.steps_per_second,
        "median_of_last_20": {
            name: statistics.median(record[name] for record in recent) if recent else None
            for name in HEADLINE
        },
    }
    return writing.write_results(folder, training | sheet, arrays)
