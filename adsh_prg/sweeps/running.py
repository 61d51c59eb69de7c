"""Trains a sweep's runs one after another, and tabulates them."""

import contextlib
import logging
import traceback
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from ml_collections import ConfigDict

from adsh_prg.config.fields import FIELDS
from adsh_prg.config.loading import to_fields, updated
from adsh_prg.errors import Occupied, UserError
from adsh_prg.locks import locked
from adsh_prg.progress import logger
from adsh_prg.reporting import comparison, formats, table
from adsh_prg.runs.folder import RunFolder
from adsh_prg.runs.ownership import require_free_for_run, require_free_for_sweep
from adsh_prg.runs.pretraining_folder import PRETRAIN
from adsh_prg.runs.summary import Summary
from adsh_prg.runs.sweep_folder import DEFAULT_REFERENCE, SweepFolder
from adsh_prg.runs.sweep_rows import Entry
from adsh_prg.sweeps.planning import Plan, Shard
from adsh_prg.training import run

_LOCK_NAME = ".sweep.lock"
_sweep_logger = logger.getChild("sweep")


def run_sweep(runs: Plan, workdir: Path, shard: Shard, reference: str = DEFAULT_REFERENCE) -> None:
    """Trains this shard's runs, then tabulates all that have finished, whoever ran them."""
    sweep, distinct = SweepFolder(workdir), checked_runs(runs, workdir)
    own = [distinct[at] for at in np.array_split(range(len(distinct)), shard.total)[shard.number]]
    with _showing(logging.ERROR):
        for entry, config in own:
            _require_same_run(config, sweep.run(entry))
    write_plan(runs, workdir, reference)

    failures = 0
    with _showing(logging.WARNING):
        for number, (entry, config) in enumerate(own, 1):
            outcome, failed = attempt(config, sweep.run(entry))
            failures += failed
            method = "" if config.method == entry.method else f" ({config.method})"
            _sweep_logger.info(f"[{number}/{len(own)}] {entry.folder}{method}: {outcome}")
    logger.info(tabulate(workdir))
    if failures:
        raise UserError(f"{failures} of {len(own)} runs failed; the same command tries them again")


def checked_runs(runs: Plan, workdir: Path) -> Plan:
    """One run for each folder. It refuses a folder that holds something else, and reads no data."""
    sweep = SweepFolder(workdir)
    require_free_for_sweep(workdir)
    by_folder = {e.folder: (e, _with_own_checkpoints(config, e, sweep)) for e, config in runs}
    distinct = [(entry, _sharing_pretraining(c, workdir)) for entry, c in by_folder.values()]
    for entry, _ in distinct:
        require_free_for_run(sweep.run(entry).path)
    return distinct


def write_plan(runs: Plan, workdir: Path, reference: str) -> None:
    workdir.mkdir(parents=True, exist_ok=True)
    with locked(workdir / _LOCK_NAME):
        SweepFolder(workdir).write_plan([entry for entry, _ in runs], reference)


def tabulate(workdir: Path) -> str:
    """Writes the tables of all runs, and returns what a command prints of them."""
    sweep = SweepFolder(workdir)
    with locked(workdir / _LOCK_NAME):
        rows = table.rows(sweep.results(), sweep.reference)
        table.write_files(rows, workdir)
        comparison.write_files(rows, workdir)
    text = f"\n{table.markdown(rows)}\n"
    if any(row.setting for row in rows):
        text += f"{formats.markdown(comparison.cells(rows))}\n"
    return f"{text}The tables are in {workdir}, as table and comparison .md, .csv and .tex"


def _with_own_checkpoints(config: ConfigDict, entry: Entry, sweep: SweepFolder) -> ConfigDict:
    """Each run gets a folder in `checkpoint_dir`, unless it has started in that place itself."""
    if not config.checkpoint_dir:
        return config
    with contextlib.suppress(UserError):  # The run itself will report its damage.
        recorded = sweep.run(entry).require("config")["checkpoint_dir"]
        if recorded == FIELDS["checkpoint_dir"].settle(config.checkpoint_dir):
            return config
    place = f"{config.checkpoint_dir.rstrip('/')}/{entry.folder}"
    return updated(config, {"checkpoint_dir": place})


def _sharing_pretraining(config: ConfigDict, workdir: Path) -> ConfigDict:
    if config.pretrain.folder or not config.pretrain.steps:
        return config
    return updated(config, {"pretrain.folder": str(workdir.absolute() / PRETRAIN)})


def _require_same_run(config: ConfigDict, folder: RunFolder) -> None:
    """This loads the run's data, to compare that too. Any other failure is that run's alone."""
    try:
        if folder.path.exists():
            run.plan(config, folder.path, typed=to_fields(config))
    except Occupied:
        raise
    except Exception:
        return


def attempt(config: ConfigDict, folder: RunFolder) -> tuple[str, bool]:
    """Trains one run. Returns the outcome in words, and whether it failed."""
    try:
        earlier = Summary.read(folder)
        summary = run.train(config, folder.path, typed=to_fields(config))
    except Occupied:
        raise
    except Exception as error:  # One broken method must not cost the others their night.
        reason, trace = str(error).partition("\n")[0], traceback.format_exc()
        outcome = f"FAILED: {reason}"
        if not isinstance(error, UserError):  # a bug
            reason = f"{type(error).__name__}: {reason}"
            outcome = f"FAILED: {reason}\n{trace}"
        folder.path.mkdir(parents=True, exist_ok=True)
        folder.write("failure", {"reason": reason, "traceback": trace})
        return outcome, True
    folder.remove("failure")
    score = summary.balanced_accuracy
    outcome = "nothing to score on" if score is None else f"balanced accuracy {score:.1%}"
    if summary == earlier:
        outcome += " (finished earlier)"
    return outcome, False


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
