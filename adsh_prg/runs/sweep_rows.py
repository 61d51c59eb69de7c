"""Which runs a sweep's folder holds, and the row of a table that each belongs to."""

import contextlib
import functools
import inspect
import urllib.parse
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from adsh_prg.errors import UserError
from adsh_prg.methods.registry import BUNDLED, dummy_method
from adsh_prg.runs.folder import RunFolder
from adsh_prg.runs.record import Record

# How the names of fields start. A row with a name of its own may set any but those of the task.
_OF_THE_TASK = ("data.", "split.", "steps")
_OF_THE_METHOD = (
    *("method", "threshold", "unlabeled_weight", "prg.", "simpro.", "refresh."),
    *("prior_correction", "fade", "refit"),
)
_NOT_COMPARED = (
    *("seed", "log_every", "eval_every", "checkpoint", "report", "callback", "device_budget_gb"),
    *("data.cache_dir", "data.archive", "data.meant", "pretrain.folder"),
    *("data.source", "data.labels", "data.corrections"),  # The data's digest stands for these.
)


class Entry(NamedTuple):
    method: str  # or the name of a row
    setting: str  # the varied fields, or empty
    seed: int
    steps: int
    folder: str  # below the sweep's own; entries with the same run share it


Started = dict[Entry, Record]


def started_among(sweep: Path, entries: Sequence[Entry]) -> Started:
    return {entry: record for entry in entries if (record := record_in(sweep / entry.folder))}


def others_in(sweep: Path, planned: Sequence[Entry], started: Started) -> Started:
    """The runs of earlier commands. Where one differs from its peers, its setting says how."""
    folders, others = {entry.folder for entry in planned}, Started()
    by_row = {(entry.setting, entry.method): record for entry, record in started.items()}
    by_setting = {entry.setting: (entry, record) for entry, record in started.items()}
    for entry, record in _runs_below(sweep, ()):
        if entry.folder in folders:
            continue
        peer_entry, peer = by_setting.setdefault(entry.setting, (entry, record))
        are_plain = _is_named_after_method(entry, record) and _is_named_after_method(
            peer_entry, peer
        )
        words = [
            word
            for word in _differences(record, peer)
            if word.startswith(_OF_THE_TASK) or (are_plain and not word.startswith(_OF_THE_METHOD))
        ]
        setting = _joined([entry.setting, *words])
        words = _differences(record, by_row.setdefault((setting, entry.method), record))
        others[entry._replace(setting=_joined([setting, *words]))] = record
    return others


def full_name(entry: Entry, record: Record) -> str:
    """A row that is named after its method also names what the config adds to that."""
    method, fields = entry.method, record.fields
    if not _is_named_after_method(entry, record):
        return method
    fades, corrects_prior = _traits(method)
    additions = {
        "prior_correction": "" if corrects_prior else "+prior",
        "fade": "+fade" if fades else "",
        "refit": "+refit",
    }
    varied = [word.partition("=")[0] for word in entry.setting.split(", ")]
    return method + "".join(
        x for name, x in additions.items() if fields[name] and name not in varied
    )


def _is_named_after_method(entry: Entry, record: Record) -> bool:
    return bool(entry.method == record.fields.get("method"))


@functools.cache
def _traits(name: str) -> tuple[bool, bool]:
    """Whether it reads `fade`, and whether it has a prior correction of its own."""
    if not (method := dummy_method(name)):
        return False, False
    return "fade" in inspect.signature(BUNDLED[name]).parameters, method.corrects_prior


def _runs_below(sweep: Path, parts: tuple[str, ...]) -> Iterator[tuple[Entry, Record]]:
    """A run's folder is NAME-SEED, below a folder FIELD=VALUE for each varied field."""
    for folder in sorted(sweep.joinpath(*parts).iterdir()):
        name, _, seed = urllib.parse.unquote(folder.name).rpartition("-")
        if (record := record_in(folder)) and record.kind == "network":
            if seed != str(record.fields["seed"]):  # Its name was too long.
                name = folder.name
            setting, place = _joined(map(urllib.parse.unquote, parts)), (*parts, folder.name)
            fields = record.fields
            yield Entry(name, setting, fields["seed"], fields["steps"], "/".join(place)), record
        elif "=" in folder.name and folder.is_dir():
            yield from _runs_below(sweep, (*parts, folder.name))


def _differences(record: Record, peer: Record) -> list[str]:
    """As FIELD=VALUE, with the value that the `record` has."""
    chosen_by_both = set(record.automatic) & set(peer.automatic)
    words = [
        f"{name}={record.fields.get(name)}"
        for name in sorted({*record.fields, *peer.fields} - chosen_by_both)
        if record.fields.get(name) != peer.fields.get(name) and not name.startswith(_NOT_COMPARED)
    ]
    if record.data != peer.data and not any(word.startswith("data.") for word in words):
        words.append(f"data.digest={record.data[:8]}")
    return words


def _joined(words: Iterable[str]) -> str:
    return ", ".join(filter(None, words))


def record_in(folder: Path) -> Record | None:
    with contextlib.suppress(UserError):  # The run itself will report its damage.
        return Record.read(RunFolder(folder))
    return None
