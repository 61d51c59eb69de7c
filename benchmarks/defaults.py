"""The sweeps that chose Adsh's source of thresholds and SimPro's values, on held-out images."""

import argparse
from pathlib import Path
from typing import Any

from adsh_prg import process
from adsh_prg.config import load_config
from adsh_prg.sweeps.planning import Shard, plan
from adsh_prg.sweeps.running import run_sweep
from benchmarks.leaderboard import entries

_SIMPRO_ROWS = [
    ["fixmatch"],
    ["paper", "method=simpro", "simpro.adapts=false"],
    ["weight", "method=simpro", "method_options.strength=2"],
    ["simpro"],
]
_ADSH_ROWS = [
    [source, "method=adsh", f"refresh.source={source}"] for source in ("training", "pass")
]
# Each one's seeds, varied fields and rows.
SWEEPS = {
    "adsh": ("100,101,102,103,104", ["threshold=0.95,0.85"], _ADSH_ROWS),
    "simpro": ("100,101", [], _SIMPRO_ROWS),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workdir", type=Path, default=Path("runs/defaults"))
    parser.add_argument("--archive", default="", help="a local copy of Fashion-MNIST")
    options = parser.parse_args()
    process.keep_freed_memory()
    process.log_to_console()
    shared: dict[str, Any] = {
        "data.archive": options.archive,
        "data.meant": "archive" if options.archive else "",
    }
    shared |= {"split.holdout": "0.1", "split.shuffle_classes": "true"}
    shared |= dict.fromkeys(("eval_every", "checkpoint_every"), entries.RECIPE["steps"])
    for name, (seeds, varied, rows) in SWEEPS.items():
        for pool in entries.TUNING_POOLS:
            config = load_config(
                "fashion_mnist_mnar", entries.RECIPE | entries.POOLS[pool] | shared
            )
            folder = options.workdir / f"{name}-{pool}"
            run_sweep(plan(config, None, seeds, varied, rows, folder), folder, Shard(), rows[0][0])


if __name__ == "__main__":
    main()
