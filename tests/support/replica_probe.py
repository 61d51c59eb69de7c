"""Trains every method in this process, and saves each local device's copy of the final state."""

import sys
from pathlib import Path

import jax
import linear
import numpy as np
import tiny

from adsh_prg import process
from adsh_prg.data.cache import cache_root
from adsh_prg.parallel import cluster
from adsh_prg.runs.checkpoints import to_arrays
from adsh_prg.training.monitoring.recorder import Recorder

folder, methods, *flags = sys.argv[1:]
linear.remove_activations()
process.cache_compilations(cache_root("") / "compiled")
if flags:
    address, count, number = (flag.partition("=")[2] for flag in flags)
    cluster.join(address, int(count), int(number))

states = []
save = Recorder.save
Recorder.save = lambda self, step, state, timing: (
    states.append(state),
    save(self, step, state, timing),
)
for method in methods.split(","):
    # Only Adsh needs the longer run, in which some baselines amplify rounding.
    tiny.train(
        Path(folder, method), {"method": method, **(tiny.LEARNING if "adsh" in method else {})}
    )
    for device in range(jax.local_device_count()):
        copy = jax.tree.map(
            lambda leaf, d=device: leaf.addressable_shards[d].data, states[-1].by_name()
        )
        np.savez(Path(folder, f"{method}-{jax.process_index()}-{device}"), **to_arrays(copy))
