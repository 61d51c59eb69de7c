"""What a network run writes of itself: the description at the start, and the summary at the end."""

import dataclasses
import statistics
from collections.abc import Callable

import jax
import numpy as np

from adsh_prg.core import TrainState
from adsh_prg.core.network import REFIT
from adsh_prg.data.dataset import Inputs
from adsh_prg.probe.scores import HEADLINE
from adsh_prg.runs.checkpoints import Arrays
from adsh_prg.runs.folder import Json, RunFolder
from adsh_prg.runs.record import Record
from adsh_prg.runs.results import writing
from adsh_prg.runs.results.gallery import gallery
from adsh_prg.runs.results.unseen import SampleAnswers
from adsh_prg.runs.summary import Summary, Training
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
    test_logits: np.ndarray | None,
) -> dict[str, Arrays]:
    """What later commands need, by the stem of its file."""
    config, dataset, arrays = experiment.config, experiment.dataset, {}
    if config.report and (
        photos := gallery(record.inputs.data, dataset, experiment.split, logits_of)
    ):
        arrays["photos"] = photos
    if test_logits is not None:
        answers = SampleAnswers.of_test_set(dataset, lambda rows: test_logits[rows])
        arrays["sample_answers"] = answers._asdict()
    if config.refit:
        arrays[REFIT] = jax.device_get(state.average[REFIT])
    return arrays


def with_training(sheet: Summary, record: Record, lines: list[Json], timing: Timing) -> Summary:
    """Adds what the `lines` of the log say of the steps."""
    recent = [line for line in lines if "accuracy" in line][-_RECENT_EVALUATIONS:]
    medians = {
        name: statistics.median(line[name] for line in recent) if recent else None
        for name in HEADLINE
    }
    training = Training(lines[-1]["loss"], timing.steps_per_second, medians)
    step, method = record.fields["steps"], record.fields["method"]
    return dataclasses.replace(sheet, step=step, method=method, training=training)
