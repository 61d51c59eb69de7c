"""A program whose saves fail on their notes, while the arrays are still being written."""

import resource
import sys
import time
from pathlib import Path

import numpy as np

from adsh_prg import process
from adsh_prg.errors import UserError
from adsh_prg.runs.checkpoints import Checkpoint, Checkpoints

process.hide_abandoned_io()
arrays = {f"array{number}": np.random.default_rng(number).random(20_000) for number in range(40)}
resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))
for step in range(3):
    try:
        Checkpoints(Path(sys.argv[1])).save(Checkpoint(step, arrays, {"long": "x" * 5000}), kept=1)
    except UserError:
        print("refused")
    time.sleep(0.5)
