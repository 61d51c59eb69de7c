"""Gets a run its backbone: it trains one, goes on with one, or takes one that is finished."""

import contextlib
import dataclasses
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from ml_collections import ConfigDict

from adsh_prg import locks
from adsh_prg.errors import Occupied
from adsh_prg.files import require_local
from adsh_prg.parallel import cluster
from adsh_prg.progress import logger
from adsh_prg.runs.bucket import checkpoints_of
from adsh_prg.runs.checkpoints import Arrays, Checkpoints
from adsh_prg.runs.folder import LOCK_NAME, Json
from adsh_prg.runs.ownership import require_free_for_pretraining
from adsh_prg.runs.pretraining_folder import PRETRAIN, PretrainingFolder, require_same_digest
from adsh_prg.runs.record import Record
from adsh_prg.training.assembly.experiment import Experiment
from adsh_prg.training.assembly.pretraining import Pretraining
from adsh_prg.training.assembly.start import placed
from adsh_prg.training.loop import Stage, run_stage
from adsh_prg.training.monitoring.countdown import Countdown
from adsh_prg.training.monitoring.profiler import Profiler
from adsh_prg.training.monitoring.recorder import Outlets, Recorder
from adsh_prg.training.monitoring.stopwatch import Stopwatch, Timing
from adsh_prg.training.pretraining.backbone import Backbone
from adsh_prg.training.pretraining.monitor import PretrainingMonitor

_SECONDS_BETWEEN_TRIES = 1.0


def plan_pretraining(
    experiment: Experiment, record: Record, earlier: Record | None, run: Path
) -> Record:
    """The `record` with the stage's digest. It refuses what cannot pretrain in that `run` folder.

    A run keeps its first digest, so that a field which a later release adds does not change it.
    """
    require_local(experiment.config.pretrain.folder, "pretrain.folder")
    pretraining, own = Pretraining.of(experiment), PretrainingFolder.of_run(run)
    kept = earlier.pretraining if earlier else None
    digest = kept or pretraining.digest(record.network_source)
    cluster.on_primary(lambda: require_free_for_pretraining(own.path))
    cluster.on_primary(lambda: own.require_digest(digest))
    return dataclasses.replace(record, pretraining=digest)


def pretraining_checkpoints(folder: PretrainingFolder, checkpoint_dir: str) -> Checkpoints:
    location = f"{checkpoint_dir.rstrip('/')}/{PRETRAIN}" if checkpoint_dir else ""
    return checkpoints_of(folder.path, location)


def backbone_for(
    experiment: Experiment,
    record: Record,
    run: Path,
    check_stop: Callable[[], None],
    profile: bool = False,
) -> Backbone:
    """Afterwards the `run` folder holds it too."""
    config, digest = experiment.config, str(record.pretraining)
    own = PretrainingFolder.of_run(run)
    if backbone := _finished(own):
        return backbone
    shared = PretrainingFolder(Path(config.pretrain.folder, digest))
    folder = shared if cluster.on_primary(lambda: _can_share(config, own)) else own

    backbone = _finished(shared) if folder is shared else None
    if backbone is None:
        with _turn_in(folder, check_stop):
            # Another run may have finished it meanwhile.
            backbone = _finished(folder) or _trained(
                experiment, record, folder, check_stop, profile
            )
    if folder is shared:
        logger.info(f"Using the pretraining in {shared.path}.")
        cluster.on_primary(lambda: own.copy_results(shared))
    return backbone


def _finished(folder: PretrainingFolder) -> Backbone | None:
    arrays = cluster.share_arrays(folder.backbone() if cluster.is_primary() else {})
    return Backbone.of_arrays(arrays) if arrays else None


def _can_share(config: ConfigDict, own: PretrainingFolder) -> bool:
    """Not if the stage has begun in the run's own folder."""
    return bool(config.pretrain.folder) and not Checkpoints(own.path).steps()


@contextlib.contextmanager
def _turn_in(folder: PretrainingFolder, check_stop: Callable[[], None]) -> Iterator[None]:
    """Waits while another run trains there, and takes over if that one stops."""
    cluster.on_primary(lambda: require_free_for_pretraining(folder.path))
    with contextlib.ExitStack() as held:

        def gets_lock() -> bool:
            with contextlib.suppress(Occupied):
                held.enter_context(folder.locked())
                return True
            return False

        if not cluster.on_primary(gets_lock):
            advice = locks.advice_on_marker(folder.path / LOCK_NAME)
            logger.warning(f"waiting for the run that is pretraining in {folder.path}{advice}")
            while not cluster.on_primary(gets_lock):
                check_stop()
                time.sleep(_SECONDS_BETWEEN_TRIES)
        yield


def _trained(
    experiment: Experiment,
    record: Record,
    folder: PretrainingFolder,
    check_stop: Callable[[], None],
    profile: bool,
) -> Backbone:
    config, digest = experiment.config, str(record.pretraining)
    pretraining = Pretraining.of(experiment)
    checkpoints = pretraining_checkpoints(folder, config.checkpoint_dir)
    progress, step, timing = pretraining.first(), 0, Timing()
    arrays, notes = _resume_point(checkpoints, digest)
    if arrays:
        progress = progress.restored(arrays)
        step, timing = int(progress.step), Timing(**notes["timing"])
        logger.info(f"Resuming the pretraining from step {step}.")
    cluster.on_primary(lambda: folder.begin(digest, pretraining.fields, len(pretraining.rows)))

    outlets = Outlets(folder, checkpoints, config.checkpoints_kept, config.callback, record.content)
    countdown = Countdown(pretraining.steps, step, "pretraining", pretraining.later_work)
    with (
        contextlib.closing(Recorder(outlets, step, countdown)) as recorder,
        contextlib.closing(Profiler(folder.path / "profile", profile)) as profiler,
    ):
        monitor = PretrainingMonitor(pretraining, step, recorder, Stopwatch(timing), profiler)
        stage = Stage(pretraining.steps, pretraining.feed())
        state = run_stage(stage, placed(progress), step, monitor, check_stop).state
    backbone = Backbone.of_state(pretraining, state, check_stop)
    cluster.on_primary(lambda: folder.finish(backbone.arrays()))
    return backbone


def _resume_point(checkpoints: Checkpoints, digest: str) -> tuple[Arrays, Json]:
    """The newest checkpoint's arrays and notes, which are empty if there is none."""
    arrays: Arrays = {}

    def find() -> Json:
        checkpoint = checkpoints.newest()
        if checkpoint is None:
            return {}
        saved = Record.parse(checkpoint.notes["record"], checkpoints.location).pretraining
        require_same_digest(saved, digest, checkpoints.location)
        checkpoints.set_aside_after(checkpoint.step)
        arrays.update(checkpoint.arrays)
        return checkpoint.notes

    notes = cluster.on_primary(find)
    return cluster.share_arrays(arrays), notes
