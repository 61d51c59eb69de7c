"""The labels that the page and `Project.label` give, as a label file in the run folder."""

import re
import threading
from collections.abc import Mapping
from pathlib import Path

from adsh_prg.data.labels.corrections import Correction, read_corrections, write_corrections
from adsh_prg.data.labels.tables import clean
from adsh_prg.errors import UserError
from adsh_prg.locks import locked
from adsh_prg.runs.ownership import CORRECTIONS


class ReviewFile:
    """Other tabs, servers and editors may write it too, so each change starts from the file."""

    def __init__(self, run: Path, configured: str) -> None:
        self.file, self._configured = run / CORRECTIONS, configured
        self._lock_file, self._threads = run / ".review.lock", threading.Lock()
        self._known: tuple[object, dict[str, Correction]] = (None, {})

    def read(self) -> dict[str, Correction]:
        """By `clean` path. Until the page has written, those of `data.corrections` stand in."""
        file = self.file if self.file.exists() or not self._configured else Path(self._configured)
        if (stamp := _stamp(file)) != self._known[0]:
            self._known = stamp, read_corrections(file) if stamp else {}
        return self._known[1]

    def get(self, path: str) -> Correction | None:
        return self.read().get(clean(path))

    def write(self, changes: Mapping[str, Correction | None]) -> None:
        """They are on the disk when this returns. None removes a row."""
        for path in changes:
            if re.search(r"[\n\r\ud800-\udfff]", path):
                raise UserError(f"no label file can hold the name {path!a}; rename the photo")
        with self._threads, locked(self._lock_file):
            both = self.read() | {clean(path): change for path, change in changes.items()}
            merged = {path: change for path, change in both.items() if change}
            write_corrections(self.file, merged)
            self._known = _stamp(self.file), merged


def _stamp(file: Path) -> object:
    return file.exists() and ((status := file.stat()).st_ino, status.st_mtime_ns, status.st_size)
