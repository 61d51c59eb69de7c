"""A whole run: plans it, claims its folder, starts or resumes, trains, and writes the summary."""

import contextlib
import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import jax
from ml_collections import ConfigDict

from adsh_prg.config.checks import check_config
from adsh_prg.config.loading import updated
from adsh_prg.core.network import REFIT
from adsh_prg.data.dataset import Dataset
from adsh_prg.data.splits.lineage import Lineage
from adsh_prg.errors import UserError
from adsh_prg.methods.registry import Factory
from adsh_prg.parallel import cluster
from adsh_prg.parallel.devices import require_divisible
from adsh_prg.parallel.hardware import make_room_for_programs
from adsh_prg.parallel.stopping import deferred_signals
from adsh_prg.progress import logger
from adsh_prg.runs.bucket import checkpoints_of
from adsh_prg.runs.checkpoints import Arrays, Checkpoint, Checkpoints
from adsh_prg.runs.folder import Json, RunFolder
from adsh_prg.runs.ownership import require_free_for_run
from adsh_prg.runs.pretraining_folder import PretrainingFolder
from adsh_prg.runs.record import Record, shared_record
from adsh_prg.runs.results.sheet import score_sheet
from adsh_prg.runs.results.text import describe_scores
from adsh_prg.training.assembly import start
from adsh_prg.training.assembly.experiment import Experiment
from adsh_prg.training.assembly.memory import require_memory
from adsh_prg.training.assembly.resolution import Resolution
from adsh_prg.training.folds import train_folds
from adsh_prg.training.loop import Stage, run_stage
from adsh_prg.training.monitoring import console
from adsh_prg.training.monitoring.countdown import Countdown
from adsh_prg.training.monitoring.learning import LearningMonitor
from adsh_prg.training.monitoring.profiler import Profiler
from adsh_prg.training.monitoring.recorder import Outlets, Recorder
from adsh_prg.training.monitoring.stopwatch import Stopwatch, Timing
from adsh_prg.training.pretraining.handover import handed_over, note_handover
from adsh_prg.training.pretraining.run import (
    backbone_for,
    plan_pretraining,
    pretraining_checkpoints,
)
from adsh_prg.training.refit import check_refit
from adsh_prg.training.refresh import Refresher
from adsh_prg.training.scoring import Scorer
from adsh_prg.training.summary import describe_run, result_arrays, summarize


class Plan(NamedTuple):
    experiment: Experiment
    record: Record
    earlier: Record | None  # of the same run, if it has started before
    folder: RunFolder
    checkpoints: Checkpoints


def train(
    config: ConfigDict,
    workdir: str | Path,
    dataset: Dataset | None = None,
    profile: bool = False,
    factory: Factory | None = None,
) -> Json:
    """Trains, or continues the same run in `workdir`, and returns the content of `summary.json`.

    Args:
        config: As `load_config` returns it.
        workdir: The run folder.
        dataset: Used in place of `config.data.source`.
        profile: Whether to trace a few steps into `workdir/profile`.
        factory: Used in place of `config.method`.

    Raises:
        UserError: For bad input, another run in `workdir`, or a fault.
        Stopped: After SIGTERM or Ctrl-C, once the state is saved.
    """
    planned = plan(config, workdir, dataset, factory)
    folder = planned.folder
    with contextlib.ExitStack() as held:
        cluster.on_primary(lambda: held.enter_context(folder.locked()))
        # Another run may have come and gone while this one was planned.
        if earlier := shared_record(lambda: Record.read(folder)) or planned.earlier:
            earlier.require_same_run(planned.record, folder.path)
        summary = cluster.on_primary(lambda: _finished_summary(planned))
        if summary:
            logger.info(f"{folder.path} is finished; raise steps to train further.")
        else:
            logger.info(console.opening(planned.experiment, folder.path))
            summary = train_to_end(planned._replace(earlier=earlier), profile)
    logger.info(describe_scores(summary))
    return summary


def plan(
    config: ConfigDict,
    workdir: str | Path,
    dataset: Dataset | None = None,
    factory: Factory | None = None,
) -> Plan:
    """Resolves the config, and refuses what cannot run in `workdir`. It writes nothing there."""
    check_runnable(config, factory)
    folder = RunFolder(workdir)
    cluster.on_primary(lambda: require_free_for_run(folder.path))
    earlier = shared_record(lambda: _earlier_record(folder, config.checkpoint_dir))
    resolution = resolve(config, folder, earlier, dataset, factory)
    planned = plan_resolved(resolution, folder, earlier)
    if earlier:
        earlier.require_same_run(planned.record, folder.path)
    return planned._replace(earlier=earlier)


def check_runnable(config: ConfigDict, factory: Factory | None = None) -> None:
    check_config(config, finds_method=factory is None)
    require_divisible("batch_size", config.batch_size)


def resolve(
    config: ConfigDict, folder: RunFolder, earlier: Record | None, *given: Any, **options: Any
) -> Resolution:
    """With what the run takes over from itself, or from the one in `config.init_from`."""
    parent, inherited = None, Lineage()
    if config.init_from:
        origin = RunFolder(config.init_from)
        parent = earlier or shared_record(lambda: Record.require(origin))
        inherited = Lineage(**cluster.on_primary(lambda: _inherited(folder, origin)))
        if parent and "data.fit" in config.revised:  # The weights know the earlier framing.
            config = updated(config, {"data.fit": parent.config.data.fit})
    return Resolution(config, earlier, parent, inherited, *given, **options)


def plan_resolved(resolution: Resolution, folder: RunFolder, earlier: Record | None = None) -> Plan:
    experiment = resolution.experiment()
    require_memory(experiment)
    if experiment.config.refit:
        check_refit(experiment)
    record = experiment.record(resolution.open_fields)
    if experiment.config.pretrain.steps:
        record = plan_pretraining(experiment, record, earlier, folder.path)
    if jax.process_count() > 1 and (first := shared_record(lambda: record)):
        first.require_same_run(record, "the first process")
    checkpoints = checkpoints_of(folder.path, experiment.config.checkpoint_dir)
    return Plan(experiment, record, None, folder, checkpoints)


def _earlier_record(folder: RunFolder, checkpoint_dir: str) -> Record | None:
    """From the folder, or from the checkpoints where they have outlived it."""
    if record := Record.read(folder):
        return record
    checkpoints = checkpoints_of(folder.path, checkpoint_dir)
    if checkpoint_dir and not checkpoints.steps():
        checkpoints = pretraining_checkpoints(PretrainingFolder.of_run(folder.path), checkpoint_dir)
    checkpoint = checkpoints.newest()
    if checkpoint is None and (folder.metrics_path.exists() or folder.read("summary")):
        raise UserError(f"{folder.path} holds logs but no config.json; use another --workdir")
    return Record.parse(checkpoint.notes["record"], checkpoints.location) if checkpoint else None


def _inherited(folder: RunFolder, origin: RunFolder) -> Json:
    own = folder.read("lineage")
    return own["inherited"] if own else origin.require("lineage")["own"]


def _finished_summary(planned: Plan) -> Json | None:
    """A run whose last checkpoint is damaged goes back to the one before.

    One whose refit is not as asked goes back to the last.
    """
    config, summary = planned.experiment.config, planned.folder.read("summary")
    if not summary or summary["step"] != (steps := config.steps):
        return None
    if planned.earlier and planned.earlier.config.refit != config.refit:
        return None
    if config.refit and not planned.folder.read_arrays(REFIT):
        return None
    newest = planned.checkpoints.newest() if steps in planned.checkpoints.steps() else None
    return summary if newest is None or newest.step == steps else None


def train_to_end(planned: Plan, profile: bool = False) -> Json:
    make_room_for_programs()
    with deferred_signals() as check_stop:
        checkpoint = _resume_point(planned, planned.earlier) if planned.earlier else None
        if not planned.experiment.config.pretrain.steps:
            return _learn_classes(planned, checkpoint, None, check_stop, profile)
        experiment, record, _, folder, _ = planned
        # What the run has chosen must hold when it resumes in its first stage.
        cluster.on_primary(lambda: describe_run(experiment, folder, record))
        backbone = backbone_for(experiment, record, folder.path, check_stop, profile)
        planned = planned._replace(experiment=handed_over(experiment, backbone))
        return _learn_classes(planned, checkpoint, backbone.weights, check_stop, profile)


def _learn_classes(
    planned: Plan,
    checkpoint: Checkpoint | None,
    backbone: Arrays | None,
    check_stop: Callable[[], None],
    profile: bool,
) -> Json:
    experiment, record, earlier, folder, checkpoints = planned
    config = experiment.config
    refresher, scorer = Refresher(experiment, check_stop), Scorer(experiment, check_stop)
    if checkpoint:
        progress = start.resumed(experiment, checkpoint.arrays)
        step, timing = checkpoint.step, Timing(**checkpoint.notes["timing"])
        logger.info(f"Resuming from step {step}.")
    else:
        progress, step, timing = start.first(experiment, check_stop, backbone), 0, Timing()
        if backbone:
            note_handover(experiment, folder, scorer.confusion(progress.state, 0))
    if earlier and earlier.config.steps < record.config.steps:
        logger.info(console.extension(experiment, earlier.config.steps, step))
    folds = train_folds(experiment, refresher, scorer, check_stop)
    if folds:
        record = record.with_facts(temperature=folds.fit_temperature())
    cluster.on_primary(lambda: describe_run(experiment, folder, record))

    outlets = Outlets(folder, checkpoints, config.checkpoints_kept, config.callback, record.content)
    countdown, names = Countdown(config.steps, step), experiment.dataset.class_names
    with (
        contextlib.closing(Recorder(outlets, step, countdown, names)) as recorder,
        contextlib.closing(Profiler(folder.path / "profile", profile)) as profiler,
    ):
        stopwatch = Stopwatch(timing)
        monitor = LearningMonitor(experiment, step, scorer, folds, recorder, stopwatch, profiler)
        refresh = functools.partial(refresher.before, stopwatch=stopwatch)
        stage = Stage(config.steps, experiment.feed(), refresh)
        state = run_stage(stage, progress, step, monitor, check_stop).state
        state = scorer.for_prediction(state, config.steps)
    logits_of = functools.partial(scorer.logits, state)
    arrays = result_arrays(experiment, record, state, logits_of, folds)
    dataset, split = experiment.dataset, experiment.split
    sheet = score_sheet(dataset, split, monitor.confusion, folds, logits_of)
    return cluster.on_primary(
        lambda: summarize(experiment, folder, recorder.records, timing, sheet, arrays)
    )


def _resume_point(planned: Plan, earlier: Record) -> Checkpoint | None:
    folder, checkpoints = planned.folder, planned.checkpoints
    arrays: Arrays = {}

    def find() -> tuple[int, Json] | None:
        checkpoint = checkpoints.newest()
        if checkpoint is None:
            # A step is saved before it is logged, so such a line proves there was a checkpoint.
            first_saved = min(earlier.config.checkpoint_every or 1, earlier.config.steps)
            if any(line["step"] >= first_saved for line in folder.metrics()):
                raise UserError(
                    f"the checkpoints of {folder.path} are missing from {checkpoints.location}; "
                    "bring them back, or start again in another --workdir"
                )
            if not earlier.config.pretrain.steps:  # which has checkpoints of its own
                logger.warning("this run ended before its first checkpoint; starting from step 0")
            return None
        saved = Record.parse(checkpoint.notes["record"], checkpoints.location)
        saved.require_same_run(planned.record, checkpoints.location)
        checkpoints.set_aside_after(checkpoint.step)
        arrays.update(checkpoint.arrays)
        return checkpoint.step, checkpoint.notes

    found = cluster.on_primary(find)
    return found and Checkpoint(found[0], cluster.share_arrays(arrays), found[1])
