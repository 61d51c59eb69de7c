"""Gets a run its backbone: it trains one, goes on with one, or takes one that is finished."""

import contextlib
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from adsh_prg.errors import Occupied
from adsh_prg.parallel import cluster
from adsh_prg.progress import logger
from adsh_prg.runs.bucket import checkpoints_of
from adsh_prg.runs.checkpoints import Arrays, Checkpoints, from_arrays
from adsh_prg.runs.folder import Json
from adsh_prg.runs.ownership import require_free_for_pretraining
from adsh_prg.runs.pretraining_folder import PRETRAIN, PretrainingFolder, require_same_pretraining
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


def check_pretraining(experiment: Experiment, facts: Json, run: Path) -> None:
    """Refuses what cannot pretrain, or not in that `run` folder. It writes nothing."""
    record, own = Pretraining.of(experiment).record(facts), PretrainingFolder.of_run(run)
    cluster.on_primary(lambda: require_free_for_pretraining(own.path))
    cluster.on_primary(lambda: own.require_same(record))


def backbone_for(
    pretraining: Pretraining,
    record: Json,
    run: Path,
    check_stop: Callable[[], None],
    profile: bool = False,
) -> Backbone:
    """Afterwards the `run` folder holds it too. `record` is that of the `pretraining`."""
    config, own = pretraining.experiment.config, PretrainingFolder.of_run(run)
    if backbone := _finished(own):
        return backbone
    location = config.checkpoint_dir and f"{config.checkpoint_dir.rstrip('/')}/{PRETRAIN}"
    folder, checkpoints = own, checkpoints_of(own.path, location)
    # A stage that has begun in the run's own folder ends there.
    is_shared = bool(config.pretrain.folder) and not cluster.on_primary(checkpoints.steps)
    if is_shared:
        folder = PretrainingFolder(Path(config.pretrain.folder, record["digest"]))
        checkpoints = Checkpoints(folder.path)

    with _turn_in(folder, check_stop):
        if is_shared and (backbone := _finished(folder)):
            logger.info(f"Using the finished pretraining in {folder.path}.")
        else:
            outlets = Outlets(folder, checkpoints, config.checkpoints_kept, config.callback, record)
            cluster.on_primary(lambda: folder.begin(record))
            backbone = _trained(pretraining, outlets, check_stop, profile)
            cluster.on_primary(lambda: folder.finish(backbone.arrays()))
    if is_shared:
        cluster.on_primary(lambda: own.copy_results(folder))
    return backbone


def _finished(folder: PretrainingFolder) -> Backbone | None:
    arrays = cluster.share_arrays(folder.backbone() if cluster.is_primary() else {})
    return Backbone.of_arrays(arrays) if arrays else None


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
            logger.warning(f"waiting for the run that is pretraining in {folder.path}")
            while not cluster.on_primary(gets_lock):
                check_stop()
                time.sleep(_SECONDS_BETWEEN_TRIES)
        yield


def _trained(
    pretraining: Pretraining, outlets: Outlets, check_stop: Callable[[], None], profile: bool
) -> Backbone:
    progress, step, timing = pretraining.first(), 0, Timing()
    arrays, notes = _resume_point(outlets.checkpoints, outlets.record)
    if arrays:
        restored = from_arrays(progress.by_name(), arrays)
        progress = restored._replace(state=restored.state._replace(frozen=progress.state.frozen))
        step, timing = int(progress.step), Timing(**notes["timing"])
        logger.info(f"Resuming the pretraining from step {step}.")
    countdown = Countdown(pretraining.steps, step, "pretraining", pretraining.later_work)
    with (
        contextlib.closing(Recorder(outlets, step, countdown)) as recorder,
        contextlib.closing(Profiler(outlets.folder.path / "profile", profile)) as profiler,
    ):
        monitor = PretrainingMonitor(pretraining, step, recorder, Stopwatch(timing), profiler)
        stage = Stage(pretraining.steps, pretraining.feed())
        state = run_stage(stage, placed(progress), step, monitor, check_stop).state
    return Backbone.of_state(pretraining, state, check_stop)


def _resume_point(checkpoints: Checkpoints, record: Json) -> tuple[Arrays, Json]:
    """The newest checkpoint's arrays and notes, which are empty if there is none."""
    arrays: Arrays = {}

    def find() -> Json:
        checkpoint = checkpoints.newest()
        if checkpoint is None:
            return {}
        require_same_pretraining(checkpoint.notes["record"], record, checkpoints.location)
        checkpoints.set_aside_after(checkpoint.step)
        arrays.update(checkpoint.arrays)
        return checkpoint.notes

    notes = cluster.on_primary(find)
    return cluster.share_arrays(arrays), notes
