"""The training loop, from any step to the last.

After a step it saves, then logs and evaluates, then refreshes the method. A run that resumes at
that step repeats all but the save, so nothing is lost or done twice wherever it was stopped.
"""

import collections
import contextlib
import dataclasses
import time
from collections.abc import Callable, Iterator
from typing import Any

import jax
import numpy as np

from adsh_prg.core import TrainState
from adsh_prg.core.state import Variables
from adsh_prg.data.dataset import Inputs
from adsh_prg.errors import Stopped, UserError
from adsh_prg.methods import PoolScores
from adsh_prg.parallel.devices import replicate
from adsh_prg.parallel.passes import Pass
from adsh_prg.training.assembly.data import scored_examples
from adsh_prg.training.assembly.experiment import Experiment
from adsh_prg.training.calibration import calibrator
from adsh_prg.training.carry import Progress
from adsh_prg.training.evaluation import confusion_of
from adsh_prg.training.folds import Folds
from adsh_prg.training.monitoring.profiler import Profiler
from adsh_prg.training.monitoring.recorder import Recorder
from adsh_prg.training.refit import refitted
from adsh_prg.training.tally import Tally

STEPS_IN_FLIGHT = 2  # keeps the device busy, and a stop prompt


@dataclasses.dataclass
class Timing:
    """Steps and the time they took, without compilation, evaluation and checkpoints."""

    steps: int = 0
    seconds: float = 0.0

    @property
    def steps_per_second(self) -> float | None:
        return self.steps / self.seconds if self.steps else None


class Loop:
    def __init__(
        self,
        experiment: Experiment,
        recorder: Recorder,
        timing: Timing,
        check_stop: Callable[[], None],
        profiler: Profiler,
        folds: Folds | None = None,
    ) -> None:
        self._experiment, self._recorder, self._timing = experiment, recorder, timing
        self._config, self._learner = experiment.config, experiment.learner
        self._check_stop, self._profiler, self._folds = check_stop, profiler, folds
        self._advance = experiment.feed()
        self._refresh = jax.jit(self._learner.method.refresh or (lambda state, scores: state))
        self._diagnose = jax.jit(self._learner.method.diagnostics or (lambda state: {}))
        self._score_pool = Pass(self._learner.score_pool)
        self._logits = Pass(lambda state, inputs, rows: self._learner.logits(state, inputs))
        self._calibrate = calibrator(experiment)
        self._compiled: set[str] = set()
        self._in_flight: collections.deque[jax.Array] = collections.deque()
        self._clock = time.perf_counter()
        self._saved_step = 0
        self._average: tuple[int, Any] = (-1, None)  # the step, and its calibrated variables
        self._refitted: Variables = {}

    def run(self, progress: Progress, step: int) -> tuple[TrainState, np.ndarray | None]:
        """Returns the last state and confusion matrix, or saves and raises `Stopped`."""
        self._saved_step = step
        while True:
            try:
                after_step, confusion = self._between_steps(progress, step)
                if step == self._config.steps:
                    return self._for_prediction(after_step.state, step), confusion
                self._check_stop()
            except Stopped:
                if step > self._saved_step:
                    self._save(progress, step)
                raise Stopped(f"stopped at step {step}; the same command continues") from None
            progress = self._train_step(after_step, step)
            step += 1
            self._recorder.advance()
            if self._profiler.is_active:
                with self._untimed(progress):
                    self._profiler.after_step()

    def logits(self, state: TrainState, inputs: Inputs) -> np.ndarray:
        return np.concatenate(list(self._logits(state, inputs)))

    def _between_steps(self, progress: Progress, step: int) -> tuple[Progress, np.ndarray | None]:
        config, confusion = self._config, None
        state, tally, _ = progress

        def due(period: int) -> bool:
            return step > 0 and (step % period == 0 or step == config.steps)

        if due(config.checkpoint_every) and step > self._saved_step:
            self._save(progress, step)
        if due(config.log_every) or due(config.eval_every):
            with self._untimed(progress):
                self._require_finite(tally.losses, step)
                confusion = self._evaluate(state, step) if due(config.eval_every) else None
                counted, diagnostics = jax.device_get((tally, self._diagnose(state.method)))
                self._recorder.log(step, counted, diagnostics, confusion)
                tally = replicate(Tally.empty(len(counted.proposed)))
        if self._experiment.draws.refreshes_before(step):
            with self._untimed_once("refresh", progress):
                scores = replicate(progress.recent_scores(step) or self._pass_scores(state, step))
                state = state._replace(method=replicate(self._refresh(state.method, scores)))
        return progress._replace(state=state, tally=tally), confusion

    def _train_step(self, progress: Progress, step: int) -> Progress:
        self._timing.steps += "step" in self._compiled
        with self._untimed_once("step", progress):
            progress, finished = self._advance(progress, step)
            self._in_flight.append(finished)
            while len(self._in_flight) > (STEPS_IN_FLIGHT if "step" in self._compiled else 0):
                self._in_flight.popleft().block_until_ready()
        return progress

    def _pass_scores(self, state: TrainState, step: int) -> PoolScores:
        rows, indices = self._experiment.draws.pool_sample(step)
        inputs = self._experiment.dataset.train.inputs
        parts = self._score_pool(state, inputs, rows, self._check_stop)
        confidence, prediction = map(np.concatenate, zip(*parts, strict=True))
        return PoolScores(confidence, prediction, indices)  # type: ignore[arg-type]

    def _calibrated(self, state: TrainState, step: int) -> TrainState:
        if self._average[0] != step:
            self._average = step, self._calibrate(state.average)
        return state._replace(average=self._average[1])

    def _for_prediction(self, state: TrainState, step: int) -> TrainState:
        """The last checkpoint is written by now, so a failed refit costs no training."""
        state = self._calibrated(state, step)
        if not (self._config.refit and step == self._config.steps):
            return state
        self._refitted = self._refitted or refitted(
            self._experiment, state.average, self._check_stop
        )
        return state._replace(average=self._refitted)

    def _evaluate(self, state: TrainState, step: int) -> np.ndarray | None:
        _, examples = scored_examples(self._experiment.dataset, self._experiment.split)
        if examples is None:
            return self._folds.confusion if self._folds and step == self._config.steps else None
        batches = self._logits(
            self._for_prediction(state, step), examples.inputs, None, self._check_stop
        )
        return confusion_of(batches, examples.labels)

    def _save(self, progress: Progress, step: int) -> None:
        with self._untimed(progress):
            state = self._calibrated(progress.state, step)
            self._require_finite((progress.tally.losses, state.live, state.average), step)
            self._recorder.save(
                step, progress._replace(state=state), dataclasses.asdict(self._timing)
            )
            self._saved_step = step

    def _require_finite(self, tree: Any, step: int) -> None:
        if not all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(jax.device_get(tree))):
            kept = f"; the checkpoint of step {self._saved_step} is kept" * bool(self._saved_step)
            raise UserError(
                f"the loss or the weights became non-finite (NaN or infinite) by step {step}"
                f"{kept}. Try a lower optimizer.learning_rate in another --workdir"
            )

    @contextlib.contextmanager
    def _untimed(self, progress: Progress) -> Iterator[None]:
        progress.step.block_until_ready()
        if self._timing.steps:
            self._timing.seconds += time.perf_counter() - self._clock
        try:
            yield
        finally:
            self._clock = time.perf_counter()

    @contextlib.contextmanager
    def _untimed_once(self, program: str, progress: Progress) -> Iterator[None]:
        """A program's first call compiles it."""
        with contextlib.nullcontext() if program in self._compiled else self._untimed(progress):
            yield
        self._compiled.add(program)
