"""The runs that a sweep planned, and how far each has come."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from adsh_prg.errors import UserError
from adsh_prg.runs.folder import RunFolder
from adsh_prg.runs.ownership import OWNS_COMPARISON
from adsh_prg.runs.summary import Summary
from adsh_prg.runs.sweep_rows import Entry, full_name, others_in, started_among

DEFAULT_REFERENCE = "fixmatch"


class Result(NamedTuple):
    entry: Entry
    summary: Summary | None  # once it has finished
    failure: str | None


class SweepFolder:
    def __init__(self, path: Path) -> None:
        self._files = RunFolder(path)

    def write_plan(self, entries: Sequence[Entry], reference: str) -> None:
        runs = [entry._asdict() for entry in entries]
        self._files.write("sweep", {"runs": runs, "reference": reference, OWNS_COMPARISON: True})

    @property
    def reference(self) -> str:
        """The row that the others are compared with."""
        name = str(self._files.require("sweep")["reference"])
        return next((row.method for entry, row in self._rows.items() if entry.method == name), name)

    def run(self, entry: Entry) -> RunFolder:
        return RunFolder(self._files.path / entry.folder)

    def results(self) -> list[Result]:
        """Of every run in the folder, whichever command began it."""
        return [self.result(row) for row in self._rows.values()]

    @functools.cached_property
    def _rows(self) -> dict[Entry, Entry]:
        """Each entry, and the same under its row's full name."""
        path = self._files.path
        try:
            planned = [Entry(**fields) for fields in self._files.require("sweep")["runs"]]
        except TypeError as error:
            raise UserError(f"{path / 'sweep.json'} is damaged ({error})") from error
        started = started_among(path, planned)
        others = others_in(path, planned, started)
        entries = [*planned, *others]
        taken, names = {entry.method for entry in entries}, {}
        for entry, record in (started | others).items():
            name = full_name(entry, record)
            is_free = name == entry.method or name not in taken
            names[entry.setting, entry.method] = name if is_free else f"{name} (by the config)"
        return {x: x._replace(method=names.get((x.setting, x.method), x.method)) for x in entries}

    def result(self, entry: Entry) -> Result:
        failure = self.run(entry).read("failure")
        summary = None if failure else Summary.read(self.run(entry))
        finished = summary and summary.step == entry.steps
        return Result(entry, summary if finished else None, (failure or {}).get("reason"))
