"""Chooses a run length that suits the hardware."""

import time
from typing import Any

import jax

from adsh_prg.parallel import cluster
from adsh_prg.parallel.feed import Advance
from adsh_prg.progress import duration, logger
from adsh_prg.training.assembly import start
from adsh_prg.training.assembly.experiment import Experiment
from adsh_prg.training.assembly.memory import require_memory
from adsh_prg.training.assembly.pretraining import Pretraining

TRIAL_STEPS = 1000  # stands in for the open field until it is measured
_WARMING_STEPS, _TIMED_STEPS = 2, 8
_OVERHEAD = 1.25  # pool passes, evaluation and checkpoints
_MOST_EPOCHS = 200  # a small set gains nothing from more


def steps_for(trial: Experiment) -> int:
    """As many as fit into the share of `config.minutes` that pretraining leaves."""
    require_memory(trial)
    logger.info("Timing a few steps, to choose the run's length.")
    seconds = _OVERHEAD * seconds_a_step(start.fresh(trial), trial.feed())
    share = 1 - trial.config.pretrain.share
    return _fitting(trial, share, seconds, trial.info.pool_batch_size, "steps")


def pretraining_steps_for(trial: Experiment) -> int:
    """As many as fit into `pretrain.share` of `config.minutes`."""
    pretraining, settings = Pretraining.of(trial), trial.config.pretrain
    require_memory(trial)
    logger.info("Timing a few steps, to choose the length of pretraining.")
    first = start.placed(pretraining.first(with_weights=False))
    seconds = _OVERHEAD * seconds_a_step(first, pretraining.feed())
    return _fitting(trial, settings.share, seconds, settings.batch_size, "pretrain.steps")


def seconds_a_step(progress: Any, advance: Advance) -> float:
    """By timing a few steps, which are then thrown away."""
    for step in range(_WARMING_STEPS + _TIMED_STEPS):
        if step == _WARMING_STEPS:
            jax.block_until_ready(progress)
            began = time.perf_counter()
        progress, _ = advance(progress, step)
    jax.block_until_ready(progress)
    return cluster.on_primary(lambda: (time.perf_counter() - began) / _TIMED_STEPS)


def _fitting(trial: Experiment, share: float, seconds: float, batch_size: int, field: str) -> int:
    enough = max(1000, _MOST_EPOCHS * trial.info.pool_size / batch_size)
    steps = max(1, int(float(f"{min(enough, 60 * trial.config.minutes * share / seconds):.2g}")))
    logger.info(
        f"Chose {steps:,} steps, which will take about {duration(steps * seconds)}. "
        f"For another length, set minutes or {field} and use a new --workdir."
    )
    return steps
