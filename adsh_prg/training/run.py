"""A whole run: claims its folder, starts or resumes, trains, and writes the summary."""

import contextlib
import dataclasses
import statistics
from pathlib import Path

import jax
import numpy as np
from ml_collections import ConfigDict

from adsh_prg.config import to_fields, updated
from adsh_prg.config_checks import check_config
from adsh_prg.data.dataset import Dataset
from adsh_prg.data.lineage import Lineage
from adsh_prg.data.sources import load_dataset, with_absolute_paths
from adsh_prg.errors import UserError
from adsh_prg.progress import logger
from adsh_prg.run_folder import FORMAT_VERSION, Json, RunFolder
from adsh_prg.spreadsheet import csv_rows
from adsh_prg.training import cluster, console, fine_tuning, pace, warm_start
from adsh_prg.training.automatic import DEFAULT_HOLDOUT, open_fields, resolve
from adsh_prg.training.checkpoints import Checkpoint, Checkpoints, from_arrays
from adsh_prg.training.devices import replicate
from adsh_prg.training.evaluation import score_sheet
from adsh_prg.training.experiment import Experiment
from adsh_prg.training.loop import Loop, Timing
from adsh_prg.training.profiler import Profiler
from adsh_prg.training.record import automatic_choices, config_of, make_record, require_same_run
from adsh_prg.training.recorder import Recorder
from adsh_prg.training.scores import HEADLINE
from adsh_prg.training.stopping import deferred_signals

_RECENT_EVALUATIONS = 20


def train(
    config: ConfigDict, workdir: str | Path, dataset: Dataset | None = None, profile: bool = False
) -> Json:
    """Trains, or continues the same run in `workdir`, and returns the content of `summary.json`.

    Args:
        config: As `load_config` returns it.
        workdir: The run folder.
        dataset: Used in place of `config.data.source`.
        profile: Whether to trace a few steps into `workdir/profile`.

    Raises:
        UserError: For bad input, another run in `workdir`, or a fault.
        Stopped: After SIGTERM or Ctrl-C, once the state is saved.
    """
    check_config(config)
    _check_devices(config.batch_size)
    config = updated(config, with_absolute_paths(config.data.to_dict()))
    if config.checkpoint_dir and "://" not in config.checkpoint_dir:
        config.checkpoint_dir = str(Path(config.checkpoint_dir).expanduser().absolute())
    folder, automatic = RunFolder(workdir), open_fields(config)
    continued = cluster.on_primary(lambda: _continued_fields(folder, config.init_from))
    config = fine_tuning.with_weights_chosen(config, continued)
    dataset = dataset or load_dataset(**config.data)
    inherited = Lineage(*cluster.on_primary(lambda: warm_start.inherited(config.init_from, folder)))

    def build(choices: Json) -> Experiment:
        if inherited.held_out:
            choices = {"split.holdout": DEFAULT_HOLDOUT, **choices}
        return Experiment.build(resolve(config, dataset, choices), dataset, inherited)

    if not folder.path.exists():
        build(pace.TRIAL)  # An impossible split should leave no folder behind.

    with contextlib.ExitStack() as held:
        cluster.on_primary(lambda: held.enter_context(folder.locked()))
        checkpoints = Checkpoints(folder.path, config.checkpoint_dir)
        earlier = cluster.on_primary(lambda: _earlier_record(folder, checkpoints))
        choices = automatic_choices(earlier)
        if not (config.steps or earlier):
            choices["steps"] = pace.steps_for(build(pace.TRIAL))
        experiment = build(choices)
        record = make_record(experiment, automatic)
        require_same_run(cluster.on_primary(lambda: record), record, "the first process")
        if earlier:
            require_same_run(earlier, record, folder.path)

        summary = cluster.on_primary(lambda: folder.read("summary"))
        if summary and summary["step"] == experiment.config.steps:
            logger.info(f"{folder.path} is finished; raise steps to train further.")
        else:
            logger.info(console.opening(experiment, folder.path))
            summary = _train_to_end(experiment, folder, checkpoints, record, earlier, profile)
    logger.info(console.closing(summary))
    return summary


def _check_devices(batch_size: int) -> None:
    if batch_size % jax.device_count():
        raise UserError(
            f"batch_size {batch_size} does not divide among {jax.device_count()} devices; "
            f"use a multiple of {jax.device_count()}"
        )


def _continued_fields(folder: RunFolder, init_from: str) -> Json:
    """Those of the run in `folder`, or else of the run that it starts from."""
    record = folder.read("config") or (init_from and RunFolder(init_from).require("config"))
    return to_fields(config_of(record)) if record else {}


def _earlier_record(folder: RunFolder, checkpoints: Checkpoints) -> Json | None:
    """From the folder, or from the checkpoints where they have outlived it."""
    if record := folder.read("config"):
        return record
    checkpoint = checkpoints.newest()
    if checkpoint is None and (folder.metrics_path.exists() or folder.read("summary")):
        raise UserError(f"{folder.path} holds logs but no config.json; use another --workdir")
    return checkpoint.notes["record"] if checkpoint else None


def _train_to_end(
    experiment: Experiment,
    folder: RunFolder,
    checkpoints: Checkpoints,
    record: Json,
    earlier: Json | None,
    profile: bool,
) -> Json:
    with deferred_signals() as check_stop:
        checkpoint = _resume_point(folder, checkpoints, record, earlier) if earlier else None
        state, step, timing = experiment.initial_state(), 0, Timing()
        if checkpoint:
            state = replicate(from_arrays(state, checkpoint.arrays))
            step, timing = checkpoint.step, Timing(**checkpoint.notes["timing"])
            logger.info(f"Resuming from step {step}.")
        elif experiment.config.init_from:
            state = warm_start.from_earlier_run(experiment, state)
        elif experiment.config.model.pretrained:
            state = fine_tuning.from_pretrained(experiment.config.model.pretrained, state)
        if earlier and earlier["steps"] < record["steps"]:
            logger.info(_describe_extension(experiment, earlier["steps"], step))
        cluster.on_primary(lambda: _describe_run(experiment, folder, record))

        with (
            contextlib.closing(Recorder(experiment, folder, record, step)) as recorder,
            contextlib.closing(Profiler(folder.path / "profile", profile)) as profiler,
        ):
            confusion = Loop(experiment, recorder, timing, check_stop, profiler).run(state, step)
        return cluster.on_primary(
            lambda: _summarize(experiment, folder, recorder.records, timing, confusion)
        )


def _resume_point(
    folder: RunFolder, checkpoints: Checkpoints, record: Json, earlier: Json
) -> Checkpoint | None:
    arrays: dict[str, np.ndarray] = {}

    def find() -> tuple[int, Json] | None:
        checkpoint = checkpoints.newest()
        if checkpoint is None:
            # A step is saved before it is logged, so such a line proves there was a checkpoint.
            first_saved = min(earlier["checkpoint_every"], earlier["steps"])
            if any(line["step"] >= first_saved for line in folder.metrics()):
                raise UserError(
                    f"the checkpoints of {folder.path} are missing from {checkpoints.location}; "
                    "bring them back, or start again in another --workdir"
                )
            logger.warning("this run ended before its first checkpoint; starting from step 0")
            return None
        require_same_run(checkpoint.notes["record"], record, checkpoints.location)
        checkpoints.set_aside_after(checkpoint.step)
        arrays.update(checkpoint.arrays)
        return checkpoint.step, checkpoint.notes

    found = cluster.on_primary(find)
    if found is None:
        return None
    return Checkpoint(found[0], cluster.share_arrays(arrays), found[1])


def _describe_extension(experiment: Experiment, earlier_steps: int, step: int) -> str:
    optimizer = experiment.learner.optimizer
    before = dataclasses.replace(optimizer, steps=earlier_steps).rate(step)
    return (
        f"steps rises from {earlier_steps:,} to {optimizer.steps:,}. The {optimizer.schedule} "
        f"schedule now spans the longer run: the learning rate at step {step:,} is "
        f"{optimizer.rate(step):.3g} where it was {before:.3g}. "
        "Periods in the config stay as they were; fade and SimPro's period follow the new length."
    )


def _describe_run(experiment: Experiment, folder: RunFolder, record: Json) -> None:
    split, labels, info = experiment.split, experiment.dataset.train.labels, experiment.info
    pool_labels = labels[np.setdiff1d(split.pool, split.labeled)]
    pool_counts = None
    if (pool_labels >= 0).all():
        pool_counts = np.bincount(labels[split.pool], minlength=info.num_classes).tolist()
    counts = {"labeled_counts": info.label_counts, "pool_counts": pool_counts}
    indices = {name: rows.tolist() for name, rows in split._asdict().items()}
    folder.remove("summary")
    folder.write("split", {**counts, **indices}, indent=None)
    warm_start.write_lineage(experiment, folder)
    if experiment.dataset.skipped:
        with csv_rows(folder.path / "skipped.csv") as write:
            for row in [("path", "reason"), *experiment.dataset.skipped.items()]:
                write(row)
    folder.write("config", record)


def _summarize(
    experiment: Experiment,
    folder: RunFolder,
    records: list[Json],
    timing: Timing,
    confusion: np.ndarray | None,
) -> Json:
    recent = [record for record in records if "accuracy" in record][-_RECENT_EVALUATIONS:]
    summary = {
        "format_version": FORMAT_VERSION,
        "step": experiment.config.steps,
        "method": experiment.config.method,
        "loss": records[-1]["loss"],
        "steps_per_second": timing.steps_per_second,
        "median_of_last_20": {
            name: statistics.median(record[name] for record in recent) if recent else None
            for name in HEADLINE
        },
        **score_sheet(experiment.dataset, experiment.split, confusion),
    }
    folder.write("summary", summary)
    return summary
