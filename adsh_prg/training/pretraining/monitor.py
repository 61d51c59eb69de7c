"""What is logged while a network pretrains."""

import jax

from adsh_prg.parallel.devices import replicate
from adsh_prg.training.assembly.pretraining import Pretraining
from adsh_prg.training.carry import PretrainProgress
from adsh_prg.training.monitoring.monitor import Monitor, Periods
from adsh_prg.training.monitoring.profiler import Profiler
from adsh_prg.training.monitoring.recorder import Recorder
from adsh_prg.training.monitoring.stopwatch import Stopwatch


class PretrainingMonitor(Monitor):
    step_name = "pretraining step"
    rate_field = "pretrain.learning_rate"

    def __init__(
        self,
        pretraining: Pretraining,
        first_step: int,
        recorder: Recorder,
        stopwatch: Stopwatch,
        profiler: Profiler,
    ) -> None:
        steps = pretraining.steps
        periods = Periods(steps, pretraining.checkpoint_every, pretraining.log_every, steps)
        super().__init__(periods, first_step, recorder, stopwatch, profiler)
        self._rate = pretraining.optimizer.rate

    def logged(self, progress: PretrainProgress, step: int) -> PretrainProgress:
        self.require_finite(progress.sums, step)
        sums, count = jax.device_get((progress.sums, progress.summed_steps))
        means = {name: float(total / count) for name, total in sums._asdict().items()}
        self.recorder.log({"step": step, **means, "learning_rate": float(self._rate(step - 1))})
        _, *empty = PretrainProgress.starting(progress.state)
        return PretrainProgress(progress.state, *replicate(empty))

    def to_save(self, progress: PretrainProgress, step: int) -> PretrainProgress:
        self.require_finite((progress.sums, progress.state.live), step)
        return progress
