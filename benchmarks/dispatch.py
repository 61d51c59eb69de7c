"""What the host spends on each step of the training loop. An accelerator would wait for that."""

import tempfile
import time
from typing import Any

from adsh_prg import process
from adsh_prg.config import load_config
from adsh_prg.training.run import train
from benchmarks.contest import print_table

_TIMED = 1024  # steps, between the first two lines of the log
_SHARED = {"batch_size": 1, "unlabeled_ratio": 1, "augment.num_operations": 0, "data.height": 2}
_SHARED |= {"steps": 3 * _TIMED, "log_every": _TIMED, "refresh.every": 512}
_SHARED |= {"eval_every": 3 * _TIMED, "checkpoint_every": 3 * _TIMED}
_SHARED |= {"callback": f"{__name__}:clocked"}
# The host's work grows with the number of arrays in the state.
NETWORKS = {
    "one layer": {"model.name": "convnet", "model.depth": 1},
    "the 28 layers of the main job": {"model.name": "wide_resnet", "model.depth": 28},
}
_clocks: list[tuple[float, float]] = []


def clocked(config: Any) -> Any:
    return lambda line: _clocks.append((time.thread_time(), time.perf_counter()))


def main() -> None:
    process.keep_freed_memory()
    rows = []
    for name, fields in NETWORKS.items():
        _clocks.clear()
        with tempfile.TemporaryDirectory() as folder:
            train(load_config("digits_mnar", _SHARED | fields), folder)
        spent = (
            1000 * (after - before) / _TIMED for before, after in zip(*_clocks[:2], strict=True)
        )
        rows.append([name, *(f"{ms:.2f}" for ms in spent)])
    print_table(["on 2 × 2 pixels", "ms a step in the loop's thread", "ms a step in all"], rows)


if __name__ == "__main__":
    main()
