"""The journal's file: a line of JSON for each entry, only ever appended."""

import datetime
import json
import os
from pathlib import Path

from adsh_prg.errors import UserError
from adsh_prg.files import JOURNAL, REVIEW_TABLE
from adsh_prg.project.labels.state import Entry, LabelState
from adsh_prg.runs.formats import FORMAT_VERSION, check_version


class Journal:
    """Several processes may read it at once. A writer must hold the folder's label lock."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / JOURNAL
        self._start_again()

    def _start_again(self) -> None:
        self._state, self._bytes_read, self._lines_read, self._last_line = LabelState(), 0, 0, b""

    def read(self) -> LabelState:
        """Only what has been added since the last time is parsed."""
        try:
            with open(self.path, "rb") as file:
                file.seek(self._bytes_read - len(self._last_line))
                is_same_file = file.read(len(self._last_line)) == self._last_line
                added = file.readlines()
        except FileNotFoundError:
            is_same_file, added = not self._bytes_read, []
        if not is_same_file:
            self._start_again()
            return self.read()
        for line in added:
            if line.endswith(b"\n"):  # Otherwise it is still being written.
                self._apply(line)
                self._bytes_read, self._last_line = self._bytes_read + len(line), line
                self._lines_read += 1
        return self._state

    def append(self, entry: Entry) -> None:
        """It is on the disk when this returns."""
        with open(self.path, "ab") as file:
            self.read()
            if file.tell() > self._bytes_read:  # A crash or a full disk has torn the last line.
                file.write(b" torn\n")
            entry.revision = self._state.revision + 1
            entry.time = datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds")
            content = {"format_version": FORMAT_VERSION, **entry.to_json()}
            file.write(json.dumps(content).encode() + b"\n")
            file.flush()
            os.fsync(file.fileno())
        self.read()

    def _apply(self, line: bytes) -> None:
        if line.rstrip().endswith(b" torn"):  # It was never reported as saved.
            return
        try:
            content = json.loads(line)
            check_version(content.pop("format_version"), self.path)
            entry = Entry.from_json(content)
            if entry.revision != self._state.revision + 1:
                raise ValueError(f"it is revision {entry.revision}")
        except UserError:
            raise
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise UserError(
                f"{self.path} line {self._lines_read + 1} is damaged ({error}). Restore the file, "
                f"or move it away, and the labels are taken from {REVIEW_TABLE}"
            ) from error
        self._state.apply(entry)
