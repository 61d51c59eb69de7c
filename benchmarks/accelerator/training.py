"""CIFAR-10 from a folder: a profile of the main job, or `cifar10_fast` for as long as fits."""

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
from benchmarks.long.tasks import ROWS

_LEAST_SECONDS = 10  # of steps, in each run
RECIPES: dict[str, dict[str, Any]] = {"cifar10_mnar": {}, "cifar10_fast": {"model.width": 8}}
SETTINGS = {"`fixmatch`": ROWS["fixmatch"], "recommended": ROWS["recommended"]}


def config_of(
    recipe: str, options: argparse.Namespace, steps: int, fields: dict[str, Any]
) -> ConfigDict:
    periods = dict.fromkeys(("eval_every", "checkpoint_every"), steps)
    periods |= dict.fromkeys(("log_every", "refresh.every"), min(512, steps // 4))
    own = {"data.source": options.cifar, "steps": steps, **periods, **json.loads(options.fields)}
    return load_config(recipe, RECIPES[recipe] | fields | own)


def profile(recipe: str, options: argparse.Namespace) -> dict[str, float]:
    """Also returns the pace, and what a run costs beside its steps once the images are cached."""
    record = options.workdir / f"{recipe}.json"
    if not record.exists():
        config = config_of(recipe, options, options.profile_steps, {})
        dataset, began = Resolution(config).dataset, time.monotonic()
        summary = train(config, options.workdir / recipe, dataset, profile=True)
        rate = summary["steps_per_second"]
        overhead = time.monotonic() - began - config.steps / rate
        record.write_text(json.dumps({"rate": rate, "overhead": overhead}))
    return json.loads(record.read_text())


def compare(options: argparse.Namespace) -> None:
    deadline, pace = time.monotonic() + options.seconds, profile("cifar10_fast", options)
    each = (deadline - time.monotonic()) / len(SETTINGS) - pace["overhead"]
    if options.seconds and each < _LEAST_SECONDS:
        raise UserError(f"too little time is left beside {pace['overhead']:.0f} s to start a run")
    steps, rows = max(options.profile_steps, int(0.9 * each * pace["rate"])), []
    for name, fields in SETTINGS.items():
        folder = options.workdir / f"{name.strip('`')}-{steps}"
        summary = train(config_of("cifar10_fast", options, steps, fields), folder)
        rate = f"{summary['steps_per_second']:.1f}"
        rows.append([name, f"{steps:,}", rate, f"{100 * summary['balanced_accuracy']:.1f}"])
        print(f"{name}: {rows[-1][-1]}% after {steps:,} steps", flush=True)
    print(f"\n`cifar10_fast` on {jax.devices()[0].device_kind}\n")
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
        rate = profile("cifar10_mnar", options)["rate"]
        trace = options.workdir / "cifar10_mnar" / "profile"
        print(f"{rate:.1f} steps a second; the trace is in {trace}\n")
    else:
        compare(options)


if __name__ == "__main__":
    try:
        main()
    except (UserError, Stopped) as error:
        sys.exit(f"error: {error}")
