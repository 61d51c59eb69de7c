"""Lists a sweep's runs: every combination of methods, settings and seeds."""

import itertools
import math
import urllib.parse
from collections.abc import Sequence
from typing import NamedTuple

from ml_collections import ConfigDict

from adsh_prg.config.checks import check_config
from adsh_prg.config.loading import to_fields, updated
from adsh_prg.config.method_options import warn_of_unused
from adsh_prg.errors import UserError
from adsh_prg.runs.sweep_folder import Entry

MAX_RUNS = 10_000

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
    warn_of_unused(run for _, run in runs.values())
    return list(runs.values())


def _items(flag: str, text: str, keep_empty: bool = False) -> list[str]:
    items = [item.strip() for item in text.split(",") if item.strip() or keep_empty]
    if not items:
        raise UserError(f"{flag} needs at least one value")
    return items
