"""`adsh_prg` against `fixmatch` at 64 + 128, in one process, since processes vary in speed."""

import time

import jax
import numpy as np

from adsh_prg import process
from adsh_prg.training.assembly.start import fresh
from benchmarks.jax_side import build

ROUNDS = 15


def main() -> None:
    process.keep_freed_memory()
    experiments = [
        build({"method": name, "unlabeled_ratio": 2}) for name in ("adsh_prg", "fixmatch")
    ]
    feeds = [experiment.feed() for experiment in experiments]
    states = [fresh(experiment) for experiment in experiments]
    seconds = np.zeros((ROUNDS + 1, 2))
    for step in range(ROUNDS + 1):
        for side in (step % 2, 1 - step % 2):
            start = time.perf_counter()
            states[side], _ = jax.block_until_ready(feeds[side](states[side], step))
            seconds[step, side] = time.perf_counter() - start
    low, median, high = np.percentile(seconds[1:, 0] / seconds[1:, 1] - 1, [25, 50, 75])
    print(
        f"JAX {jax.__version__}: adsh_prg takes {median:+.1%} against fixmatch "
        f"(quartiles {low:+.1%} and {high:+.1%})"
    )


if __name__ == "__main__":
    main()
