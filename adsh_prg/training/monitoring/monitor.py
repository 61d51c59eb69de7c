"""What any stage does between its steps: it saves, and then logs.

A stage that resumes at a step repeats all but the save, so nothing is lost or done twice wherever
it was stopped.
"""

import abc
import contextlib
import dataclasses
from collections.abc import Iterator
from typing import Any, NamedTuple

import jax
import numpy as np

from adsh_prg.errors import Stopped, UserError
from adsh_prg.training.loop import Observer
from adsh_prg.training.monitoring.profiler import Profiler
from adsh_prg.training.monitoring.recorder import Recorder
from adsh_prg.training.monitoring.stopwatch import Stopwatch


class Periods(NamedTuple):
    """In steps. Each is also due at the last of the `steps`."""

    steps: int
    checkpoint: int
    log: int
    evaluation: int

    def is_due(self, period: int, step: int) -> bool:
        return step > 0 and (step % period == 0 or step == self.steps)


class Monitor(Observer, abc.ABC):
    step_name = "step"  # in messages
    rate_field = "optimizer.learning_rate"

    def __init__(
        self,
        periods: Periods,
        first_step: int,
        recorder: Recorder,
        stopwatch: Stopwatch,
        profiler: Profiler,
    ) -> None:
        self.periods, self.recorder = periods, recorder
        self._stopwatch, self._profiler = stopwatch, profiler
        self._first_step = self._saved_step = first_step

    @abc.abstractmethod
    def logged(self, progress: Any, step: int) -> Any:
        """Writes a line of the log, and returns the progress with an empty tally."""

    @abc.abstractmethod
    def to_save(self, progress: Any, step: int) -> Any:
        """The progress as a checkpoint should hold it. It refuses one that is not finite."""

    def between_steps(self, progress: Any, step: int) -> Any:
        periods = self.periods
        if step > self._first_step:
            self.recorder.countdown.advance()
            if self._profiler.is_active:
                with self._stopwatch.paused(progress):
                    self._profiler.after_step()
        if periods.is_due(periods.checkpoint, step) and step > self._saved_step:
            self._save(progress, step)
        if periods.is_due(periods.log, step) or periods.is_due(periods.evaluation, step):
            with self._stopwatch.paused(progress):
                return self.logged(progress, step)
        return progress

    def on_stop(self, progress: Any, step: int) -> None:
        if step > self._saved_step:
            self._save(progress, step)
        raise Stopped(f"stopped at {self.step_name} {step}; the same command continues") from None

    @contextlib.contextmanager
    def stepping(self, progress: Any) -> Iterator[None]:
        self._stopwatch.count_step()
        with self._stopwatch.paused_once("step", progress):
            yield

    def require_finite(self, tree: Any, step: int) -> None:
        if all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(jax.device_get(tree))):
            return
        kept = f"; the checkpoint of step {self._saved_step} is kept" if self._saved_step else ""
        raise UserError(
            f"the loss or the weights became non-finite (NaN or infinite) by {self.step_name} "
            f"{step}{kept}. Try a lower {self.rate_field} in another --workdir"
        )

    def _save(self, progress: Any, step: int) -> None:
        with self._stopwatch.paused(progress):
            timing = dataclasses.asdict(self._stopwatch.timing)
            self.recorder.save(step, self.to_save(progress, step), timing)
            self._saved_step = step
