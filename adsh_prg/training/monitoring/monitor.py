"""What a run does between its steps: it saves, and then logs and evaluates.

A run that resumes at a step repeats all but the save, so nothing is lost or done twice wherever
it was stopped.
"""

import contextlib
import dataclasses
from collections.abc import Iterator
from typing import Any

import jax
import numpy as np

from adsh_prg.errors import Stopped, UserError
from adsh_prg.parallel.devices import replicate
from adsh_prg.probe.folds import Folds
from adsh_prg.training.assembly.experiment import Experiment
from adsh_prg.training.carry import Progress
from adsh_prg.training.loop import Observer
from adsh_prg.training.monitoring.profiler import Profiler
from adsh_prg.training.monitoring.recorder import Recorder
from adsh_prg.training.monitoring.stopwatch import Stopwatch
from adsh_prg.training.scoring import Scorer
from adsh_prg.training.tally import Tally


class Monitor(Observer):
    def __init__(
        self,
        experiment: Experiment,
        first_step: int,
        scorer: Scorer,
        folds: Folds | None,
        recorder: Recorder,
        stopwatch: Stopwatch,
        profiler: Profiler,
    ) -> None:
        self._config, self._scorer, self._folds = experiment.config, scorer, folds
        self._recorder, self._stopwatch, self._profiler = recorder, stopwatch, profiler
        self._diagnose = jax.jit(experiment.learner.method.diagnostics or (lambda state: {}))
        self._first_step = self._saved_step = first_step
        self.confusion: np.ndarray | None = None  # of the last evaluation

    def between_steps(self, progress: Progress, step: int) -> Progress:
        config = self._config

        def is_due(period: int) -> bool:
            return step > 0 and (step % period == 0 or step == config.steps)

        if step > self._first_step:
            self._recorder.advance()
            if self._profiler.is_active:
                with self._stopwatch.paused(progress):
                    self._profiler.after_step()
        if is_due(config.checkpoint_every) and step > self._saved_step:
            self._save(progress, step)
        if is_due(config.log_every) or is_due(config.eval_every):
            with self._stopwatch.paused(progress):
                return self._logged(progress, step, evaluates=is_due(config.eval_every))
        return progress

    def on_stop(self, progress: Progress, step: int) -> None:
        if step > self._saved_step:
            self._save(progress, step)
        raise Stopped(f"stopped at step {step}; the same command continues") from None

    @contextlib.contextmanager
    def stepping(self, progress: Progress) -> Iterator[None]:
        self._stopwatch.count_step()
        with self._stopwatch.paused_once("step", progress):
            yield

    def refreshing(self, progress: Progress) -> contextlib.AbstractContextManager[None]:
        return self._stopwatch.paused_once("refresh", progress)

    def _logged(self, progress: Progress, step: int, evaluates: bool) -> Progress:
        state, tally, _ = progress
        self._require_finite(tally.losses, step)
        self.confusion = self._scorer.confusion(state, step) if evaluates else None
        if self.confusion is None and self._folds and step == self._config.steps:
            self.confusion = self._folds.confusion
        counted, diagnostics = jax.device_get((tally, self._diagnose(state.method)))
        self._recorder.log(step, counted, diagnostics, self.confusion)
        return progress._replace(tally=replicate(Tally.empty(len(counted.proposed))))

    def _save(self, progress: Progress, step: int) -> None:
        with self._stopwatch.paused(progress):
            state = self._scorer.calibrated(progress.state, step)
            self._require_finite((progress.tally.losses, state.live, state.average), step)
            timing = dataclasses.asdict(self._stopwatch.timing)
            self._recorder.save(step, progress._replace(state=state), timing)
            self._saved_step = step

    def _require_finite(self, tree: Any, step: int) -> None:
        if all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(jax.device_get(tree))):
            return
        kept = f"; the checkpoint of step {self._saved_step} is kept" if self._saved_step else ""
        raise UserError(
            f"the loss or the weights became non-finite (NaN or infinite) by step {step}"
            f"{kept}. Try a lower optimizer.learning_rate in another --workdir"
        )
