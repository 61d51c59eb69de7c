"""Trains every combination of methods, settings and seeds, one run after another."""

import contextlib
import itertools
import logging
import math
import urllib.parse
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import filelock
import numpy as np
from ml_collections import ConfigDict

from adsh_prg.config import to_fields, updated
from adsh_prg.config_checks import check_config
from adsh_prg.errors import Occupied, UserError
from adsh_prg.progress import logger
from adsh_prg.reporting import table
from adsh_prg.reporting.sweep_folder import Entry, SweepFolder
from adsh_prg.run_folder import RunFolder

MAX_RUNS = 10_000
_sweep_logger = logger.getChild("sweep")

Plan = list[tuple[Entry, ConfigDict]]


class Shard(NamedTuple):
    number: int = 0
    total: int = 1


def parse_shard(text: str) -> Shard:
    number, _, total = text.partition("/")
    if not (number.isdecimal() and total.isdecimal() and int(number) < int(total) <= MAX_RUNS):
        raise UserError(f"--shard must be I/N with I from 0 to N - 1, such as 0/4, not {text!r}")
    return Shard(int(number), int(total))


def plan(config: ConfigDict, methods: str | None, seeds: str | None, vary: Sequence[str]) -> Plan:
    """Checks every run before any starts. Seeds are innermost, so they share a compiled step."""
    varied: dict[str, list[str]] = {}
    for text in vary:
        field, equals, listed = text.removeprefix("config.").partition("=")
        if not equals or field in ("method", "seed", *varied):
            raise UserError(f"--vary takes FIELD=A,B, once a field and not method or seed: {text}")
        varied[field] = _items(f"--vary {field}", listed, keep_empty=field == "model.pretrained")
    axes = [
        *varied.values(),
        _items("--methods", config.method if methods is None else methods),
        _items("--seeds", str(config.seed) if seeds is None else seeds),
    ]
    if math.prod(map(len, axes)) > MAX_RUNS:
        raise UserError(f"a sweep holds at most {MAX_RUNS:,} runs")

    runs = {}
    for *values, method, seed in itertools.product(*axes):
        setting = dict(zip(varied, values, strict=True))
        run = updated(config, {**setting, "method": method, "seed": seed})
        check_config(run)
        if run.steps is None:
            raise UserError("set --config.steps, so that every run of the sweep is as long")
        words = [f"{field}={to_fields(run)[field]}" for field in setting]
        folder = "/".join(urllib.parse.quote(w, "=") for w in [*words, f"{method}-{run.seed}"])
        runs[folder] = Entry(method, ", ".join(words), run.seed, run.steps, folder), run
    return list(runs.values())


def _items(flag: str, text: str, keep_empty: bool = False) -> list[str]:
    items = [item.strip() for item in text.split(",") if item.strip() or keep_empty]
    if not items:
        raise UserError(f"{flag} needs at least one value")
    return items


def run_sweep(runs: Plan, workdir: Path, shard: Shard) -> None:
    """Trains this shard's runs, then tabulates all that have finished, whoever ran them."""
    sweep = SweepFolder(workdir)
    if (workdir / "config.json").exists():
        raise UserError(f"{workdir} holds a single run; use another --workdir")
    workdir.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(workdir / ".sweep.lock")
    with lock:
        sweep.write_plan([entry for entry, _ in runs])

    own = [runs[at] for at in np.array_split(range(len(runs)), shard.total)[shard.number]]
    failures = 0
    with _runs_quiet():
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


def _attempt(config: ConfigDict, folder: RunFolder) -> tuple[str, bool]:
    from adsh_prg.training import run

    try:
        earlier = folder.read("summary")
        summary = run.train(config, folder.path)
    except Occupied:
        raise
    except Exception as error:  # One broken method must not cost the others their night.
        kind = "" if isinstance(error, UserError) else f"{type(error).__name__}: "
        reason = kind + str(error).partition("\n")[0]
        folder.path.mkdir(parents=True, exist_ok=True)
        folder.write("failure", {"reason": reason})
        return f"FAILED: {reason}", True
    folder.remove("failure")
    score = summary["balanced_accuracy"]
    outcome = "nothing to score on" if score is None else f"balanced accuracy {score:.1%}"
    return outcome + " (finished earlier)" * (summary == earlier), False


@contextlib.contextmanager
def _runs_quiet() -> Iterator[None]:
    """Leaves each run its progress bar and its warnings."""

    def is_warning(record: logging.LogRecord) -> bool:
        return record.levelno >= logging.WARNING

    logger.addFilter(is_warning)
    try:
        yield
    finally:
        logger.removeFilter(is_warning)
