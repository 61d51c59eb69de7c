"""`cifar10_mnar` on a folder: a profile, or two methods for as many steps as fit."""

import argparse
import json
import logging
import sys
import time
from pathlib import Path
from typing import Any

import jax
from ml_collections import ConfigDict

from adsh_prg import process
from adsh_prg.config import load_config
from adsh_prg.data.cache import cache_root
from adsh_prg.errors import Stopped, UserError
from adsh_prg.progress import logger
from adsh_prg.training.assembly.resolution import Resolution
from adsh_prg.training.run import train
from benchmarks.contest import print_table
from benchmarks.leaderboard.entries import ENTRIES

_LEAST_SECONDS = 10  # of steps, in each run
SETTINGS = {
    "`fixmatch`": {"method": "fixmatch"},
    "recommended": ENTRIES["recommended"][0],
}


def config_of(options: argparse.Namespace, steps: int, fields: dict[str, Any]) -> ConfigDict:
    periods = dict.fromkeys(("eval_every", "checkpoint_every"), steps)
    periods |= dict.fromkeys(("log_every", "refresh.every"), min(512, steps // 4))
    own = {"data.source": options.cifar, "steps": steps, **periods, **json.loads(options.fields)}
    return load_config("cifar10_mnar", fields | own)


def profile(options: argparse.Namespace) -> dict[str, float]:
    """Also returns the pace, and what a run costs beside its steps once the images are cached."""
    record = options.workdir / "pace.json"
    if not record.exists():
        config = config_of(options, options.profile_steps, SETTINGS["recommended"])
        dataset, began = Resolution(config).dataset, time.monotonic()
        summary = train(config, options.workdir / "profiled", dataset, profile=True)
        rate = summary["steps_per_second"]
        overhead = time.monotonic() - began - config.steps / rate
        record.write_text(json.dumps({"rate": rate, "overhead": overhead}))
    return json.loads(record.read_text())


def compare(options: argparse.Namespace) -> None:
    deadline, pace = time.monotonic() + options.seconds, profile(options)
    each = (deadline - time.monotonic()) / len(SETTINGS) - pace["overhead"]
    if options.seconds and each < _LEAST_SECONDS:
        raise UserError(f"too little time is left beside {pace['overhead']:.0f} s to start a run")
    steps, rows = max(options.profile_steps, int(0.9 * each * pace["rate"])), []
    for name, fields in SETTINGS.items():
        folder = options.workdir / f"{name.strip('`')}-{steps}"
        summary = train(config_of(options, steps, fields), folder)
        rate = f"{summary['steps_per_second']:.1f}"
        rows.append([name, f"{steps:,}", rate, f"{100 * summary['balanced_accuracy']:.1f}"])
        print(f"{name}: {rows[-1][-1]}% after {steps:,} steps", flush=True)
    print(f"\n`cadr` 20 on {jax.devices()[0].device_kind}\n")
    print_table(["", "steps", "steps a second", "balanced accuracy"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cifar")
    parser.add_argument("workdir", type=Path)
    parser.add_argument("--seconds", type=float, help="for both runs; without it, only profile")
    parser.add_argument("--profile-steps", type=int, default=200)
    parser.add_argument("--fields", default="{}", help="of the config, as JSON")
    options = parser.parse_args()
    logger.setLevel(logging.ERROR)
    process.keep_freed_memory()
    process.cache_compilations(cache_root("") / "compiled")
    if options.seconds is None:
        rate = profile(options)["rate"]
        print(f"{rate:.1f} steps a second; the trace is in {options.workdir}/profiled/profile\n")
    else:
        compare(options)


if __name__ == "__main__":
    try:
        main()
    except (UserError, Stopped) as error:
        sys.exit(f"error: {error}")
