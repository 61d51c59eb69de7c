"""What is logged and evaluated while a network learns its classes."""

import jax
import numpy as np

from adsh_prg.data.splits.strangers import PoolTruth
from adsh_prg.parallel import cluster
from adsh_prg.parallel.devices import replicate
from adsh_prg.probe.scores import scores
from adsh_prg.progress import logger
from adsh_prg.training.assembly.experiment import Experiment
from adsh_prg.training.carry import Progress
from adsh_prg.training.monitoring.health import HealthCheck
from adsh_prg.training.monitoring.monitor import Monitor, Periods
from adsh_prg.training.monitoring.profiler import Profiler
from adsh_prg.training.monitoring.recorder import Recorder
from adsh_prg.training.monitoring.samples import sample_views
from adsh_prg.training.monitoring.stopwatch import Stopwatch
from adsh_prg.training.scoring import Scorer
from adsh_prg.training.tally import Tally


class LearningMonitor(Monitor):
    def __init__(
        self,
        experiment: Experiment,
        first_step: int,
        scorer: Scorer,
        recorder: Recorder,
        stopwatch: Stopwatch,
        profiler: Profiler,
    ) -> None:
        config = experiment.config
        periods = Periods(
            config.steps, config.checkpoint_every, config.log_every, config.eval_every
        )
        super().__init__(periods, first_step, recorder, stopwatch, profiler)
        self._experiment, self._scorer = experiment, scorer
        self._diagnose = jax.jit(experiment.learner.method.diagnostics or (lambda state: {}))
        self._truth = PoolTruth.of(experiment.dataset, experiment.split)
        self._health = HealthCheck(experiment.dataset.class_names, config.steps)
        self.confusion: np.ndarray | None = None  # of the last evaluation

    def logged(self, progress: Progress, step: int) -> Progress:
        state, tally, _ = progress
        self.require_finite(tally.losses, step)
        evaluates = self.periods.is_due(self.periods.evaluation, step)
        self.confusion = self._scorer.confusion(state, step) if evaluates else None
        counted, diagnostics = jax.device_get((tally, self._diagnose(state.method)))
        if cluster.is_primary():
            if evaluates:
                self._write_arrays(step, counted, diagnostics)
            self._write_line(step, counted, diagnostics)
        return progress._replace(tally=replicate(Tally.empty(len(counted.proposed))))

    def to_save(self, progress: Progress, step: int) -> Progress:
        state = self._scorer.calibrated(progress.state, step)
        self.require_finite((progress.tally.losses, state.live, state.average), step)
        return progress._replace(state=state)

    def _write_arrays(self, step: int, tally: Tally, diagnostics: dict[str, np.ndarray]) -> None:
        folder = self.recorder.folder
        matrices = {name: value for name, value in diagnostics.items() if value.ndim > 1}
        if self.confusion is not None:
            matrices["confusion"] = self.confusion
        matrices |= {"step": np.array(step), "pseudo_label_confusion": tally.accepted[:-1]}
        folder.write_arrays("arrays", matrices, compress=True)  # mostly zeros
        if not (folder.path / "views.npz").exists():
            folder.write_arrays("views", sample_views(self._experiment))

    def _write_line(self, step: int, tally: Tally, diagnostics: dict[str, np.ndarray]) -> None:
        line = {"step": step, **tally.metrics(diagnostics, self._truth)}
        line["learning_rate"] = float(self._experiment.optimizer.rate(step - 1))
        if self.confusion is not None:
            line |= scores(self.confusion)
        self.recorder.log(line)
        for message in self._health.warnings(self.recorder.records):
            logger.warning(message)
