"""Adsh and PRG in runs that draw the pool many times over. Run it with `make long-runs`.

It resumes. Start it several times, and the processes share the runs among them.
"""

import argparse
import json
import logging
import sys
from pathlib import Path

import jax

from adsh_prg import process
from adsh_prg.data.cache import cache_root
from adsh_prg.errors import Occupied, Stopped, UserError
from adsh_prg.progress import logger
from adsh_prg.training.run import train
from benchmarks.long import display
from benchmarks.long.tasks import ROWS, TASKS, config_of


def run_task(name: str, options: argparse.Namespace) -> display.Runs | None:
    """Returns nothing if a run's folder is in use, or holds another run."""
    task, is_whole = TASKS[name], True
    archive = {"data.archive": options.archive, "data.meant": "archive" if options.archive else ""}
    data = {"data.source": options.cifar} if name == "cifar" else archive
    runs: display.Runs = {row: [] for row in options.rows or task.rows}
    for seed in options.seeds or task.seeds:
        for row in runs:
            folder = options.workdir / name / f"{row}-{seed}"
            try:
                summary = train(config_of(task, row, seed, data | options.fields), folder)
            except Occupied as refusal:
                print(refusal, file=sys.stderr)
                is_whole = False
                continue
            print(f"{folder}: {summary.balanced_accuracy:.1%}", file=sys.stderr)
            runs[row].append(display.Run.read(folder))
            jax.clear_caches()  # No two runs share a program, and dozens would fill the memory.
    return runs if is_whole else None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workdir", type=Path, default=Path("runs/long"))
    parser.add_argument("--archive", default="", help="a local copy of Fashion-MNIST")
    parser.add_argument("--cifar", help="CIFAR-10 as train/ and test/; without it, no such rows")
    parser.add_argument("--tasks", nargs="+", choices=TASKS)
    parser.add_argument("--rows", nargs="+", choices=ROWS)
    parser.add_argument("--seeds", type=int, nargs="+")
    parser.add_argument("--fields", type=json.loads, default={}, help="of every config, as JSON")
    options = parser.parse_args()
    names = options.tasks or [name for name in TASKS if name != "cifar" or options.cifar]
    if "cifar" in names and not options.cifar:
        parser.error("the task cifar needs --cifar")
    logger.setLevel(logging.ERROR)
    process.keep_freed_memory()
    process.cache_compilations(cache_root("") / "compiled")

    finished = {TASKS[name].title: runs for name in names if (runs := run_task(name, options))}
    if len(finished) < len(names):
        sys.exit("The runs named above were left out. Once they are free, repeat the command.")
    for title, runs in finished.items():
        print(f"## {title}\n")
        display.print_scores(runs)
        display.print_recalls(runs)
        display.print_workings(runs)
    display.write_curves(finished, options.workdir / "curves.svg")
    print(f"The curves are in {options.workdir / 'curves.svg'}")


if __name__ == "__main__":
    try:
        main()
    except UserError as error:
        sys.exit(f"error: {error}")
    except Stopped as stop:
        sys.exit(str(stop))
