"""Lists a sweep's runs: every combination of rows, settings and seeds."""

import hashlib
import itertools
import math
import re
import urllib.parse
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from ml_collections import ConfigDict

from adsh_prg.config.checks import check_config, check_new_run
from adsh_prg.config.loading import to_fields, updated
from adsh_prg.config.method_options import warn_of_unused
from adsh_prg.errors import UserError
from adsh_prg.methods import BUNDLED
from adsh_prg.plugins import is_plugin
from adsh_prg.progress import logger
from adsh_prg.runs.sweep_folder import DEFAULT_REFERENCE
from adsh_prg.runs.sweep_rows import Entry, record_in
from adsh_prg.sweeps.effect import fields_in_effect
from adsh_prg.training import resuming
from adsh_prg.training.assembly.inheritance import with_inherited_fields

MAX_RUNS = 10_000
_LONGEST_FOLDER_NAME = 255

Plan = list[tuple[Entry, ConfigDict]]
_MAY_BE_EMPTY = ("model.pretrained", "finetune.adapter")  # under --vary


class Shard(NamedTuple):
    number: int = 0
    total: int = 1


def parse_shard(text: str) -> Shard:
    number, _, total = text.partition("/")
    if not (number.isdecimal() and total.isdecimal() and int(number) < int(total) <= MAX_RUNS):
        raise UserError(f"--shard must be I/N with I from 0 to N - 1, such as 0/4, not {text!r}")
    return Shard(int(number), int(total))


def plan(
    config: ConfigDict,
    methods: str | None,
    seeds: str | None,
    vary: Sequence[str],
    rows: Sequence[Sequence[str]] = (),
    workdir: Path | None = None,
    typed: Collection[str] = (),
) -> Plan:
    """Checks every run before any starts. Seeds are innermost, so they reuse a compiled step.

    Each of the `rows` is a name, and then its FIELD=VALUE words. Of equal runs only one is
    trained: the first that has started in `workdir`, or else the first. Such a run keeps its own
    values, and is compared only with the `typed` fields and those of its row and setting.
    """
    named, varied = _rows(config, methods, rows), _varied(vary)
    axes = [
        *varied.values(),
        named,
        _items("--seeds", str(config.seed) if seeds is None else seeds),
    ]
    if math.prod(map(len, axes)) > MAX_RUNS:
        raise UserError(f"a sweep holds at most {MAX_RUNS:,} runs")

    planned, equals = {}, dict[str, dict[str, ConfigDict]]()
    for *values, name, seed in itertools.product(*axes):
        setting = dict(zip(varied, values, strict=True))
        shared = updated(config, setting)
        run = updated(shared, {**named[name], "seed": seed})
        if run.init_from:
            run = with_inherited_fields(run, {*typed, *varied, *named[name]})
        check_config(run)
        check_new_run(run)
        if run.steps is None:
            raise UserError("set --config.steps, so that every run of the sweep is as long")
        if run.pretrain.steps is None and run.pretrain.share:
            raise UserError("set --config.pretrain.steps, so that every run pretrains as long")
        words = [f"{field}={to_fields(shared)[field]}" for field in setting]
        own = "/".join(map(_folder_name, [*words, f"{name}-{run.seed}"]))
        group = equals.setdefault(repr((name, fields_in_effect(run))), {})
        group[own] = run
        planned[own] = Entry(name, ", ".join(words), run.seed, run.steps, own), group
    warn_of_unused(run for group in equals.values() for run in group.values())

    runs, kept = [], set[str]()
    for entry, group in planned.values():
        started = (folder for folder in group if workdir and (workdir / folder).exists())
        folder = next(started, next(iter(group)))
        run = group[folder]
        if workdir and (record := record_in(workdir / folder)):
            given = {*typed, *varied, *named[entry.method], "seed"}
            run = resuming.continued(record, run, given, workdir / folder)
            kept.update(resuming.passed_over(group[folder], run))
        runs.append((entry._replace(folder=folder, steps=run.steps), run))
    if kept:
        logger.warning(
            f"the runs that have started here keep their own {', '.join(sorted(kept))}, and new "
            "ones get the config's. To compare like with like, use another --workdir"
        )
    return runs


def choose_reference(runs: Plan, asked: str | None, has_rows: bool) -> str:
    names = list(dict.fromkeys(entry.method for entry, _ in runs))
    if asked is not None and asked not in names:
        raise UserError(f"--reference {asked!r} is none of the sweep's rows: {', '.join(names)}")
    return asked or (names[0] if has_rows and DEFAULT_REFERENCE not in names else DEFAULT_REFERENCE)


def _rows(
    config: ConfigDict, methods: str | None, rows: Sequence[Sequence[str]]
) -> dict[str, dict[str, str]]:
    """Each row's own fields. One that is named after a method has that method."""
    plain = [] if rows else [config.method]
    named = {m: {"method": m} for m in (plain if methods is None else _items("--methods", methods))}
    for name, *words in rows:
        if not re.fullmatch(r"\w[^=\n]{0,59}", name) or name in named:
            raise UserError(f"--row starts with a name of its own, of up to 60 characters: {name}")
        named[name] = {"method": name} if name in BUNDLED or is_plugin(name) or not words else {}
        for word in words:
            field, equals, value = word.removeprefix("config.").partition("=")
            if not equals or field == "seed":
                raise UserError(f"--row {name} takes FIELD=VALUE, for any field but seed: {word}")
            named[name][field] = value
    return named


def _varied(vary: Sequence[str]) -> dict[str, list[str]]:
    varied: dict[str, list[str]] = {}
    for text in vary:
        field, equals, listed = text.removeprefix("config.").partition("=")
        if not equals or field in ("method", "seed", *varied):
            raise UserError(f"--vary takes FIELD=A,B, once a field and not method or seed: {text}")
        varied[field] = _items(f"--vary {field}", listed, keep_empty=field in _MAY_BE_EMPTY)
    return varied


def _items(flag: str, text: str, keep_empty: bool = False) -> list[str]:
    items = [item.strip() for item in text.split(",") if item.strip() or keep_empty]
    if not items:
        raise UserError(f"{flag} needs at least one value")
    return items


def _folder_name(text: str) -> str:
    """One that would be too long for a file system ends in a digest."""
    name = urllib.parse.quote(text, "=")
    if len(name) <= _LONGEST_FOLDER_NAME:
        return name
    return f"{name[:100]}-{hashlib.sha256(name.encode()).hexdigest()[:12]}"
