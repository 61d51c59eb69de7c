"""Every method on Fashion-MNIST, tuned alike. Run it with `make accuracy`; it resumes."""

import argparse
import logging
import sys
from pathlib import Path

from adsh_prg import process
from adsh_prg.data.cache import cache_root
from adsh_prg.errors import Stopped, UserError
from adsh_prg.progress import logger
from adsh_prg.sweeps.planning import parse_shard
from benchmarks.contest import print_table
from benchmarks.leaderboard import display
from benchmarks.leaderboard.entries import ENTRIES, REFERENCE
from benchmarks.leaderboard.training import run_entry, run_on_cifar


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workdir", type=Path, default=Path("runs/leaderboard"))
    parser.add_argument("--seeds", type=int, nargs="+", default=range(3))
    parser.add_argument("--rows", nargs="+", choices=ENTRIES, default=list(ENTRIES), metavar="ROW")
    parser.add_argument("--archive", default="", help="a local copy of Fashion-MNIST")
    parser.add_argument("--cifar", help="CIFAR-10 as train/ and test/, for the best four methods")
    parser.add_argument("--cifar-seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--shard", default="0/1", type=parse_shard, help="I/N: one of N parts")
    options = parser.parse_args()
    logger.setLevel(logging.ERROR)
    process.keep_freed_memory()
    process.cache_compilations(cache_root("") / "compiled")
    rows = list(dict.fromkeys([*options.rows, REFERENCE]))
    outcomes = {
        entry: run_entry(entry, options.workdir, options.seeds, options.archive)
        for entry in rows[options.shard.number :: options.shard.total]
    }
    if options.shard.total > 1:
        print("Once every shard has ended, run it without --shard for the table.")
        return
    display.print_leaderboard(outcomes)
    display.write_plot(outcomes, options.workdir / "leaderboard.svg")
    print(f"The plot is {options.workdir / 'leaderboard.svg'}\n")
    if options.cifar:
        scores = []
        for entry in display.best_of_each_method(outcomes)[:4]:
            job = entry, outcomes[entry].setting, options.workdir
            runs = (run_on_cifar(*job, seed, options.cifar) for seed in options.cifar_seeds)
            scores.append(
                [f"`{entry}`", *(f"{100 * run['balanced_accuracy']:.1f}" for run in runs)]
            )
        print_table(["CIFAR-10", *(f"seed {seed}" for seed in options.cifar_seeds)], scores)


if __name__ == "__main__":
    try:
        main()
    except UserError as error:
        sys.exit(f"error: {error}")
    except Stopped as stop:
        sys.exit(str(stop))
