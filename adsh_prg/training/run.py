"""A whole run: plans it, claims its folder, starts or resumes, trains, and writes the summary."""

import contextlib
import functools
from collections.abc import Callable, Collection
from pathlib import Path
from typing import NamedTuple

import jax
from ml_collections import ConfigDict

from adsh_prg.config.checks import check_config, check_new_run
from adsh_prg.config.loading import to_fields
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
from adsh_prg.runs.results.writing import write_results
from adsh_prg.runs.summary import Summary
from adsh_prg.training import resuming
from adsh_prg.training.assembly import start
from adsh_prg.training.assembly.experiment import Experiment
from adsh_prg.training.assembly.inheritance import with_inherited_fields
from adsh_prg.training.assembly.memory import require_memory
from adsh_prg.training.assembly.resolution import resolve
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
from adsh_prg.training.refit import check_refit, with_refit_if_possible
from adsh_prg.training.refresh import Refresher
from adsh_prg.training.scoring import Scorer
from adsh_prg.training.summary import describe_run, result_arrays, with_training


class Plan(NamedTuple):
    experiment: Experiment
    record: Record
    earlier: Record | None  # of the same run, if it has started before
    folder: RunFolder
    checkpoints: Checkpoints

    def require_same_as(self, earlier: Record, place: object) -> None:
        resuming.require_same_run(earlier, self.record, place, self.experiment.own_code)


def train(
    config: ConfigDict,
    workdir: str | Path,
    dataset: Dataset | None = None,
    profile: bool = False,
    factory: Factory | None = None,
    typed: Collection[str] | None = None,
) -> Summary:
    """Trains, or continues the run in `workdir`.

    Args:
        config: As `load_config` returns it.
        workdir: The run folder.
        dataset: Used in place of `config.data.source`.
        profile: Whether to trace a few steps into `workdir/profile`.
        factory: Used in place of `config.method`.
        typed: The fields that the user has just given; by default, all. A run that has started
            is compared with these, and keeps its own values of the others.

    Raises:
        UserError: For bad input, another run in `workdir`, or a fault.
        Stopped: After SIGTERM or Ctrl-C, once the state is saved.
    """
    planned = plan(config, workdir, dataset, factory, typed)
    folder = planned.folder
    with contextlib.ExitStack() as held:
        cluster.on_primary(lambda: held.enter_context(folder.locked()))
        # Another run may have come and gone while this one was planned.
        if earlier := shared_record(lambda: Record.read(folder)) or planned.earlier:
            planned.require_same_as(earlier, folder.path)
        if cluster.on_primary(lambda: _is_finished(planned)):
            logger.info(f"{folder.path} is finished; --config.steps trains it further.")
        else:
            logger.info(console.opening(planned.experiment, folder.path))
            _train_to_end(planned._replace(earlier=earlier), profile)
        summary = Summary.shared(folder)
    logger.info(describe_scores(summary))
    return summary


def plan(
    config: ConfigDict,
    workdir: str | Path,
    dataset: Dataset | None = None,
    factory: Factory | None = None,
    typed: Collection[str] | None = None,
) -> Plan:
    """Resolves the config, and refuses what cannot run in `workdir`. It writes nothing there."""
    folder = RunFolder(workdir)
    cluster.on_primary(lambda: require_free_for_run(folder.path))
    earlier = shared_record(lambda: _earlier_record(folder, config.checkpoint_dir))
    if config.init_from:
        config = with_inherited_fields(config, typed)
    if earlier:
        config, automatic = _continued(earlier, config, typed, folder), earlier.automatic
    else:
        check_new_run(config)
        automatic = [name for name, value in to_fields(config).items() if value is None]
    check_config(config, finds_method=factory is None)
    require_divisible("batch_size", config.batch_size)

    previous, inherited = earlier, Lineage()
    if config.init_from:
        origin = RunFolder(config.init_from)
        previous = earlier or shared_record(lambda: Record.require(origin))
        inherited = Lineage(**cluster.on_primary(lambda: _inherited(folder, origin)))
    experiment = resolve(config, previous.fields if previous else {}, inherited, dataset, factory)
    require_memory(experiment)
    if experiment.config.refit is None:
        experiment = with_refit_if_possible(experiment)
    elif experiment.config.refit:
        check_refit(experiment)

    record = experiment.record(automatic)
    if experiment.config.pretrain.steps:
        record = plan_pretraining(experiment, record, earlier, folder.path)
    checkpoints = checkpoints_of(folder.path, experiment.config.checkpoint_dir)
    planned = Plan(experiment, record, earlier, folder, checkpoints)
    if jax.process_count() > 1 and (first := shared_record(lambda: record)):
        planned.require_same_as(first, "the first process")
    if earlier:
        planned.require_same_as(earlier, folder.path)
    return planned


def _continued(
    earlier: Record, config: ConfigDict, typed: Collection[str] | None, folder: RunFolder
) -> ConfigDict:
    own = resuming.continued(earlier, config, typed, folder.path)
    if names := resuming.passed_over(config, own):
        logger.warning(
            f"{folder.path} goes on with its own {', '.join(names)}, where the config has other "
            "values; for a run with those, use another --workdir"
        )
    return own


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
    if checkpoint is None:
        return None
    record = Record.parse(checkpoint.notes["record"], checkpoints.location)
    return record.with_fields({"checkpoint_dir": checkpoint_dir})  # They may have moved.


def _inherited(folder: RunFolder, origin: RunFolder) -> Json:
    own = folder.read("lineage")
    return own["inherited"] if own else origin.require("lineage")["own"]


def _is_finished(planned: Plan) -> bool:
    """A run whose last checkpoint is damaged goes back to the one before.

    One whose refit is not as asked goes back to the last.
    """
    config, summary = planned.experiment.config, Summary.read(planned.folder)
    if not summary or summary.step != (steps := config.steps):
        return False
    if planned.earlier and planned.earlier.fields["refit"] != config.refit:
        return False
    if config.refit and not planned.folder.read_arrays(REFIT):
        return False
    newest = planned.checkpoints.newest() if steps in planned.checkpoints.steps() else None
    return newest is None or newest.step == steps


def _train_to_end(planned: Plan, profile: bool) -> None:
    make_room_for_programs()
    with deferred_signals() as check_stop:
        checkpoint = _resume_point(planned, planned.earlier) if planned.earlier else None
        experiment, record, _, folder, _ = planned
        weights = None
        if experiment.config.pretrain.steps:
            # What the run has chosen must hold when it resumes in its first stage.
            cluster.on_primary(lambda: describe_run(experiment, folder, record))
            backbone = backbone_for(experiment, record, folder.path, check_stop, profile)
            planned = planned._replace(experiment=handed_over(experiment, backbone))
            weights = backbone.weights
        _learn_classes(planned, checkpoint, weights, check_stop, profile)


def _learn_classes(
    planned: Plan,
    checkpoint: Checkpoint | None,
    backbone: Arrays | None,
    check_stop: Callable[[], None],
    profile: bool,
) -> None:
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
    if earlier and earlier.fields["steps"] < config.steps:
        logger.info(console.extension(experiment, earlier.fields["steps"], step))
    cluster.on_primary(lambda: describe_run(experiment, folder, record))

    outlets = Outlets(folder, checkpoints, config.checkpoints_kept, config.callback, record.content)
    countdown, names = Countdown(config.steps, step), experiment.dataset.class_names
    with (
        contextlib.closing(Recorder(outlets, step, countdown, names)) as recorder,
        contextlib.closing(Profiler(folder.path / "profile", profile)) as profiler,
    ):
        stopwatch = Stopwatch(timing)
        monitor = LearningMonitor(experiment, step, scorer, recorder, stopwatch, profiler)
        refresh = functools.partial(refresher.before, stopwatch=stopwatch)
        stage = Stage(config.steps, experiment.feed(), refresh)
        state = run_stage(stage, progress, step, monitor, check_stop).state
        state = scorer.for_prediction(state, config.steps)
    logits_of = functools.partial(scorer.logits, state)
    arrays = result_arrays(experiment, record, state, logits_of, scorer.test_logits)
    sheet = score_sheet(experiment.dataset, experiment.split, monitor.confusion, None, logits_of)
    cluster.on_primary(
        lambda: write_results(
            folder, with_training(sheet, record, recorder.records, timing), arrays
        )
    )


def _resume_point(planned: Plan, earlier: Record) -> Checkpoint | None:
    folder, checkpoints = planned.folder, planned.checkpoints
    arrays: Arrays = {}

    def find() -> tuple[int, Json] | None:
        checkpoint = checkpoints.newest()
        if checkpoint is None:
            # A step is saved before it is logged, so such a line proves there was a checkpoint.
            first_saved = min(earlier.fields["checkpoint_every"], earlier.fields["steps"])
            if any(line["step"] >= first_saved for line in folder.metrics()):
                raise UserError(
                    f"the checkpoints of {folder.path} are missing from {checkpoints.location}; "
                    "bring them back, or start again in another --workdir"
                )
            if not earlier.pretraining:  # which has checkpoints of its own
                logger.warning("this run ended before its first checkpoint; starting from step 0")
            return None
        saved = Record.parse(checkpoint.notes["record"], checkpoints.location)
        planned.require_same_as(saved, checkpoints.location)
        checkpoints.set_aside_after(checkpoint.step)
        arrays.update(checkpoint.arrays)
        return checkpoint.step, checkpoint.notes

    found = cluster.on_primary(find)
    return found and Checkpoint(found[0], cluster.share_arrays(arrays), found[1])
