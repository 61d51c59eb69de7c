"""Trains a sweep's runs one after another, and tabulates them."""

import contextlib
import logging
import traceback
from collections.abc import Iterator
from pathlib import Path

import filelock
import numpy as np
from ml_collections import ConfigDict

from adsh_prg.errors import Occupied, UserError
from adsh_prg.progress import logger
from adsh_prg.reporting import table
from adsh_prg.runs.folder import RunFolder
from adsh_prg.runs.ownership import require_free_for_sweep
from adsh_prg.runs.sweep_folder import SweepFolder
from adsh_prg.sweeps.planning import Plan, Shard
from adsh_prg.training import run

_sweep_logger = logger.getChild("sweep")


def run_sweep(runs: Plan, workdir: Path, shard: Shard) -> None:
    """Trains this shard's runs, then tabulates all that have finished, whoever ran them."""
    sweep = SweepFolder(workdir)
    require_free_for_sweep(workdir)
    with _showing(logging.ERROR):
        for entry, config in runs:
            _require_own(config, sweep.run(entry))
    workdir.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(workdir / ".sweep.lock")
    with lock:
        sweep.write_plan([entry for entry, _ in runs])

    own = [runs[at] for at in np.array_split(range(len(runs)), shard.total)[shard.number]]
    failures = 0
    with _showing(logging.WARNING):
        for number, (entry, config) in enumerate(own, 1):
            outcome, failed = _attempt(config, sweep.run(entry))
            failures += failed
            _sweep_logger.info(f"[{number}/{len(own)}] {entry.folder}: {outcome}")
    with lock:
        rows = table.rows(sweep.results())
        table.write_files(rows, workdir)
    logger.info(f"\n{table.markdown(rows)}\nThe table is in {workdir}, as table.md, .csv and .tex")
    if failures:
        raise UserError(f"{failures} of {len(own)} runs failed; the same command tries them again")


def _require_own(config: ConfigDict, folder: RunFolder) -> None:
    """Refuses a folder that holds something else. Any other failure is that run's alone."""
    try:
        if folder.path.exists():
            run.plan(config, folder.path)
    except Occupied:
        raise
    except Exception:
        return


def _attempt(config: ConfigDict, folder: RunFolder) -> tuple[str, bool]:
    try:
        earlier = folder.read("summary")
        summary = run.train(config, folder.path)
    except Occupied:
        raise
    except Exception as error:  # One broken method must not cost the others their night.
        is_bug, trace = not isinstance(error, UserError), traceback.format_exc()
        reason = f"{type(error).__name__}: " * is_bug + str(error).partition("\n")[0]
        folder.path.mkdir(parents=True, exist_ok=True)
        folder.write("failure", {"reason": reason, "traceback": trace})
        return f"FAILED: {reason}" + f"\n{trace}" * is_bug, True
    folder.remove("failure")
    score = summary["balanced_accuracy"]
    outcome = "nothing to score on" if score is None else f"balanced accuracy {score:.1%}"
    return outcome + " (finished earlier)" * (summary == earlier), False


@contextlib.contextmanager
def _showing(level: int) -> Iterator[None]:
    """Hides what the runs say below `level`, and leaves them their progress bars."""

    def is_shown(record: logging.LogRecord) -> bool:
        return record.levelno >= level

    logger.addFilter(is_shown)
    try:
        yield
    finally:
        logger.removeFilter(is_shown)
