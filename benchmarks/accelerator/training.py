"""CIFAR-10 on the default device: a profile of the main job, or a recipe cut to a given time."""

import argparse
import json
import logging
import sys
from pathlib import Path
from typing import Any

import jax
from ml_collections import ConfigDict

from adsh_prg import process
from adsh_prg.config import load_config
from adsh_prg.data.cache import cache_root
from adsh_prg.errors import Stopped, UserError
from adsh_prg.progress import logger
from adsh_prg.runs.pretraining_folder import PretrainingFolder
from adsh_prg.training.assembly import pace, start
from adsh_prg.training.assembly.pretraining import Pretraining
from adsh_prg.training.assembly.resolution import resolve
from adsh_prg.training.run import train
from benchmarks.contest import print_table


def config_of(options: argparse.Namespace, fields: dict[str, Any]) -> ConfigDict:
    own = {"data.source": options.cifar, **json.loads(options.fields)}
    return load_config(options.recipe, fields | own)


def profile(options: argparse.Namespace) -> None:
    steps, folder = options.least_steps, options.workdir / options.recipe
    fields = dict.fromkeys(("steps", "eval_every", "checkpoint_every"), steps)
    fields |= dict.fromkeys(("log_every", "refresh.every"), steps // 4)
    summary = train(config_of(options, fields | {"refit": False}), folder, profile=True)
    print(
        f"{summary.training.steps_per_second:.1f} steps a second; "
        f"the trace is in {folder}/profile\n"
    )


def fitted_lengths(options: argparse.Namespace) -> dict[str, int]:
    """The recipe's stages, cut in one proportion so that their steps take the given time."""
    experiment = resolve(config_of(options, {}))
    stages = {"steps": (start.fresh(experiment), experiment.feed())}
    if experiment.config.pretrain.steps:
        pretraining = Pretraining.of(experiment)
        stages["pretrain.steps"] = start.placed(pretraining.first()), pretraining.feed()
    lengths = {field: experiment.config[field] for field in stages}
    seconds = sum(lengths[field] * pace.seconds_a_step(*stages[field]) for field in stages)
    share = options.seconds / seconds
    return {field: max(options.least_steps, int(share * steps)) for field, steps in lengths.items()}


def train_for_a_time(options: argparse.Namespace) -> None:
    """The lengths are kept, so that a repeated command continues the same run."""
    folder, kept = (options.workdir / f"{options.recipe}-timed{end}" for end in ("", ".json"))
    if not kept.exists():
        kept.write_text(json.dumps(fitted_lengths(options)))
    lengths = json.loads(kept.read_text())
    summary = train(config_of(options, lengths), folder)
    handover = PretrainingFolder.of_run(folder).read("handover")
    row = [
        f"`{options.recipe}`",
        f"{lengths.get('pretrain.steps', 0):,} + {lengths['steps']:,}",
        f"{100 * handover['balanced_accuracy']:.1f}" if handover else "",
        f"{100 * summary.balanced_accuracy:.1f}",
    ]
    print(f"About {options.seconds:.0f} s of steps on {jax.devices()[0].device_kind}\n")
    print_table(["", "steps of each stage", "spreading alone", "balanced accuracy"], [row])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cifar")
    parser.add_argument("workdir", type=Path)
    parser.add_argument("--recipe", default="cifar10_mnar")
    parser.add_argument("--seconds", type=float, help="of steps; without it, only profile")
    parser.add_argument("--least-steps", type=int, default=200, help="of each stage, or a profile")
    parser.add_argument("--fields", default="{}", help="of the config, as JSON")
    options = parser.parse_args()
    logger.setLevel(logging.ERROR)
    process.keep_freed_memory()
    process.cache_compilations(cache_root("") / "compiled")
    if options.seconds is None:
        profile(options)
    else:
        train_for_a_time(options)


if __name__ == "__main__":
    try:
        main()
    except (UserError, Stopped) as error:
        sys.exit(f"error: {error}")
