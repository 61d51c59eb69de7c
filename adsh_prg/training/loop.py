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

from adsh_prg.data.randomness import stream
from adsh_prg.errors import Stopped, UserError
from adsh_prg.methods import PoolScores
from adsh_prg.training.devices import replicate
from adsh_prg.training.evaluation import confusion_on
from adsh_prg.training.experiment import Experiment, scored_examples
from adsh_prg.training.inference import calibrate, probabilities
from adsh_prg.training.profiler import Profiler
from adsh_prg.training.recorder import Recorder
from adsh_prg.training.state import Tally, TrainState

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
    ) -> None:
        self._experiment, self._recorder, self._timing = experiment, recorder, timing
        self._config, self._learner = experiment.config, experiment.learner
        self._check_stop, self._profiler = check_stop, profiler
        self._advance = experiment.feed()
        self._refresh = jax.jit(self._learner.method.refresh or (lambda state, scores: state))
        self._diagnose = jax.jit(self._learner.method.diagnostics or (lambda state: {}))
        self._compiled: set[str] = set()
        self._in_flight: collections.deque[jax.Array] = collections.deque()
        self._clock = time.perf_counter()
        self._saved_step = 0
        self._calibrated: tuple[int, Any] = (-1, None)

    def run(self, state: TrainState, step: int) -> np.ndarray | None:
        """Returns the last confusion matrix, or saves and raises `Stopped`."""
        config = self._config
        self._saved_step = step
        while True:
            try:
                after_step, confusion = self._between_steps(state, step)
                if step == config.steps:
                    return confusion
                self._check_stop()
            except Stopped:
                if step > self._saved_step:
                    self._save(state, step)
                raise Stopped(f"stopped at step {step}; the same command continues") from None
            state = self._train_step(after_step, step)
            step += 1
            self._recorder.advance()
            if self._profiler.is_active:
                with self._untimed(state):
                    self._profiler.after_step()

    def _between_steps(self, state: TrainState, step: int) -> tuple[TrainState, np.ndarray | None]:
        config, confusion = self._config, None

        def due(period: int) -> bool:
            return step > 0 and (step % period == 0 or step == config.steps)

        if due(config.checkpoint_every) and step > self._saved_step:
            self._save(state, step)
        if due(config.log_every) or due(config.eval_every):
            with self._untimed(state):
                self._require_finite(state.tally.losses, step)
                confusion = self._evaluate(state, step) if due(config.eval_every) else None
                tally, diagnostics = jax.device_get((state.tally, self._diagnose(state.method)))
                self._recorder.log(step, tally, diagnostics, confusion)
                state = state._replace(tally=replicate(Tally.empty(len(state.tally.proposed))))
        since_start = step - config.refresh.start
        refresh_due = since_start >= 0 and since_start % config.refresh.every == 0
        # Once they have faded, the thresholds are not worth a pass over the pool.
        in_use = (config.method == "adsh_prg" and config.fade) or 1
        if self._learner.method.refresh and refresh_due and step < in_use * config.steps:
            with self._untimed_once("refresh", state):
                state = self._refreshed(state, step)
        return state, confusion

    def _train_step(self, state: TrainState, step: int) -> TrainState:
        self._timing.steps += "step" in self._compiled
        with self._untimed_once("step", state):
            state, finished = self._advance(state, step)
            self._in_flight.append(finished)
            while len(self._in_flight) > (STEPS_IN_FLIGHT if "step" in self._compiled else 0):
                self._in_flight.popleft().block_until_ready()
        return state

    def _refreshed(self, state: TrainState, step: int) -> TrainState:
        experiment, config = self._experiment, self._config
        order = stream(config.seed, "refresh", step).permutation(experiment.info.pool_size)
        indices = np.sort(order[: config.refresh.sample_size]).astype(np.int32)
        batches = probabilities(
            self._learner.network,
            state.live,
            experiment.dataset.train.inputs,
            experiment.split.pool[indices],
            (self._learner.views, config.seed, step),
            self._check_stop,
        )
        parts = [(probs.max(-1), probs.argmax(-1).astype(np.int32)) for probs in batches]
        confidence, prediction = map(np.concatenate, zip(*parts, strict=True))
        scores = PoolScores(*replicate((confidence, prediction, indices)))
        return state._replace(method=replicate(self._refresh(state.method, scores)))

    def _average(self, state: TrainState, step: int) -> Any:
        """The averaged weights with statistics of their own."""
        if self._config.model.pretrained and self._config.finetune.statistics == "fixed":
            return state.average
        if self._calibrated[0] != step:
            info = self._experiment.info
            size = info.batch_size + info.pool_batch_size
            count = -(-self._config.calibration_size // size)
            rows = self._experiment.seen_rows(count * size, "calibration").reshape(count, size)
            inputs = self._experiment.dataset.train.inputs
            self._calibrated = step, calibrate(self._learner.network, state.average, inputs, rows)
        return self._calibrated[1]

    def _evaluate(self, state: TrainState, step: int) -> np.ndarray | None:
        _, examples = scored_examples(self._experiment.dataset, self._experiment.split)
        if examples is None:
            return None
        weights = self._average(state, step)
        return confusion_on(self._learner.network, weights, examples, self._check_stop)

    def _save(self, state: TrainState, step: int) -> None:
        with self._untimed(state):
            state = state._replace(average=self._average(state, step))
            self._require_finite((state.tally.losses, state.live, state.average), step)
            self._recorder.save(step, state, dataclasses.asdict(self._timing))
            self._saved_step = step

    def _require_finite(self, tree: Any, step: int) -> None:
        if not all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(jax.device_get(tree))):
            kept = f"; the checkpoint of step {self._saved_step} is kept" * bool(self._saved_step)
            raise UserError(
                f"the loss or the weights became non-finite (NaN or infinite) by step {step}"
                f"{kept}. Try a lower optimizer.learning_rate in another --workdir"
            )

    @contextlib.contextmanager
    def _untimed(self, state: TrainState) -> Iterator[None]:
        state.step.block_until_ready()
        if self._timing.steps:
            self._timing.seconds += time.perf_counter() - self._clock
        try:
            yield
        finally:
            self._clock = time.perf_counter()

    @contextlib.contextmanager
    def _untimed_once(self, program: str, state: TrainState) -> Iterator[None]:
        """A program's first call compiles it."""
        with contextlib.nullcontext() if program in self._compiled else self._untimed(state):
            yield
        self._compiled.add(program)
