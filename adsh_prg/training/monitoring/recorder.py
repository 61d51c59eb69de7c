"""What any stage writes while it runs: its log, its checkpoints and the terminal."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from adsh_prg.parallel import cluster
from adsh_prg.progress import logger
from adsh_prg.runs.checkpoints import Checkpoint, Checkpoints, to_arrays
from adsh_prg.runs.folder import Json, RunFolder
from adsh_prg.runs.logs import MetricsLog
from adsh_prg.training.monitoring import console
from adsh_prg.training.monitoring.callback import Callback
from adsh_prg.training.monitoring.countdown import Countdown


class Outlets(NamedTuple):
    """Where a stage's output goes."""

    folder: RunFolder
    checkpoints: Checkpoints
    checkpoints_kept: int
    callback: str  # as in the config
    record: Json  # the content of the run's config.json, for checkpoints and the callback


class Recorder:
    """Every process calls it alike; only the first writes."""

    def __init__(
        self, outlets: Outlets, step: int, countdown: Countdown, class_names: Sequence[str] = ()
    ) -> None:
        self._outlets, self.folder, self.countdown = outlets, outlets.folder, countdown
        self._log = MetricsLog(self.folder, class_names, step) if cluster.is_primary() else None
        self._callback = None
        if outlets.callback and self._log:
            # To a tracker, each stage is a run of its own length.
            config = {**outlets.record, "steps": countdown.steps}
            self._callback = Callback(outlets.callback, self.folder, config)
            self._callback.catch_up(self._log.records)

    @property
    def records(self) -> list[Json]:
        return self._log.records if self._log else []

    def log(self, line: Json) -> None:
        if self._log is None:
            return
        self._log.append(line)
        if self._callback:
            self._callback.catch_up(self._log.records)
        self.countdown.bar.set_postfix_str(console.status(line), refresh=False)
        if self.countdown.bar.disable or "accuracy" in line:
            logger.info(console.progress_line(line, self.countdown))

    def save(self, step: int, progress: Any, timing: Json) -> None:
        outlets = self._outlets
        notes = {"record": outlets.record, "timing": timing}
        cluster.on_primary(
            lambda: outlets.checkpoints.save(
                Checkpoint(step, to_arrays(progress.by_name()), notes), outlets.checkpoints_kept
            )
        )

    def close(self) -> None:
        self.countdown.bar.close()
        if self._log:
            self._log.close()
        if self._callback:
            self._callback.close()
