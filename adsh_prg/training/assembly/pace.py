"""Chooses a run length that suits the hardware."""

import time

import jax

from adsh_prg.parallel import cluster
from adsh_prg.progress import duration, logger
from adsh_prg.training.assembly import start
from adsh_prg.training.assembly.experiment import Experiment
from adsh_prg.training.assembly.memory import require_memory

TRIAL_STEPS = 1000  # stands in for the open field until it is measured
_WARMING_STEPS, _TIMED_STEPS = 2, 8
_OVERHEAD = 1.25  # pool passes, evaluation and checkpoints
_MOST_EPOCHS = 200  # a small set gains nothing from more


def steps_for(trial: Experiment) -> int:
    """As many steps as fit into `config.minutes`, by timing a few that are then thrown away."""
    require_memory(trial)
    logger.info("Timing a few steps, to choose the run's length.")
    state, advance = start.fresh(trial), trial.feed()
    for step in range(_WARMING_STEPS + _TIMED_STEPS):
        if step == _WARMING_STEPS:
            jax.block_until_ready(state)
            began = time.perf_counter()
        state, _ = advance(state, step)
    jax.block_until_ready(state)
    seconds = cluster.on_primary(lambda: _OVERHEAD * (time.perf_counter() - began) / _TIMED_STEPS)

    enough = max(1000, _MOST_EPOCHS * trial.info.pool_size / trial.info.pool_batch_size)
    steps = max(1, int(float(f"{min(enough, 60 * trial.config.minutes / seconds):.2g}")))
    logger.info(
        f"Chose {steps:,} steps, which will take about {duration(steps * seconds)}. "
        "For another length, set minutes or steps and use a new --workdir."
    )
    return steps
