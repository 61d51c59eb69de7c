"""The runs that a sweep planned, and how far each has come."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from adsh_prg.errors import UserError
from adsh_prg.runs.folder import RunFolder
from adsh_prg.runs.ownership import OWNS_COMPARISON
from adsh_prg.runs.summary import Summary

DEFAULT_REFERENCE = "fixmatch"


class Entry(NamedTuple):
    method: str  # or the name of a row
    setting: str  # the varied fields, or empty
    seed: int
    steps: int
    folder: str  # below the sweep's own; entries with the same run share it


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
        return str(self._files.require("sweep")["reference"])

    def run(self, entry: Entry) -> RunFolder:
        return RunFolder(self._files.path / entry.folder)

    def results(self) -> list[Result]:
        try:
            entries = [Entry(**fields) for fields in self._files.require("sweep")["runs"]]
        except TypeError as error:
            raise UserError(f"{self._files.path / 'sweep.json'} is damaged ({error})") from error
        return [self.result(entry) for entry in entries]

    def result(self, entry: Entry) -> Result:
        failure = self.run(entry).read("failure")
        summary = None if failure else Summary.read(self.run(entry))
        finished = summary and summary.step == entry.steps
        return Result(entry, summary if finished else None, (failure or {}).get("reason"))
