"""What a step of each entry costs, with all of them taking turns in one process."""

import time

import jax
import numpy as np

from adsh_prg.training.assembly.resolution import Resolution
from adsh_prg.training.assembly.start import fresh
from benchmarks.leaderboard import entries

_ROUNDS, _STEPS = 9, 8


def milliseconds(settings: dict[str, entries.Fields], archive: str) -> dict[str, float]:
    feeds, states, times = {}, {}, {entry: [] for entry in settings}
    for entry, setting in settings.items():
        config = entries.config_of(entry, setting, "long_tail", 0, archive=archive)
        experiment = Resolution(config).experiment()
        feeds[entry], states[entry] = experiment.feed(), fresh(experiment)
    for first in range(0, _ROUNDS * _STEPS, _STEPS):
        for entry, advance in feeds.items():
            began = time.perf_counter()
            for step in range(first, first + _STEPS):
                states[entry], _ = advance(states[entry], step)
            jax.block_until_ready(states[entry])
            times[entry].append(1e3 * (time.perf_counter() - began) / _STEPS)
    return {entry: float(np.median(values[1:])) for entry, values in times.items()}
