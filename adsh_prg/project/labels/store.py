"""A run folder's labels. Every tab, server and command reads and changes them through this."""

import contextlib
import functools
import threading
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from adsh_prg.data.cache import is_writable
from adsh_prg.errors import UserError
from adsh_prg.files import REVIEW_TABLE, stamp_of
from adsh_prg.locks import locked
from adsh_prg.progress import logger
from adsh_prg.project.labels.current import CurrentLabels
from adsh_prg.project.labels.draft import Draft
from adsh_prg.project.labels.following import find_classes, follow_photos
from adsh_prg.project.labels.photos import Photos
from adsh_prg.project.labels.review_file import ReviewTable
from adsh_prg.project.labels.table_edits import take_edits
from adsh_prg.runs.journal.file import Journal
from adsh_prg.runs.journal.state import Entry, LabelState

Decide = Callable[[Draft], Entry | None]


class _Seen(NamedTuple):
    """review.csv as it was last read or written."""

    stamp: tuple[int, ...] | None
    mark: str | None  # of the journal's entries that it shows; None if it does not say


_NO_TABLE = _Seen(None, "")  # which is up to date while the journal is empty


class LabelStore:
    def __init__(self, folder: Path) -> None:
        self._folder, self._table = folder, folder / REVIEW_TABLE
        self._journal, self._threads = Journal(folder), threading.RLock()
        self._table_seen, self._conflict_copies = _NO_TABLE, dict[Path, object]()
        self._current: CurrentLabels | None = None

    @property
    def exists(self) -> bool:
        return self._journal.exists or self._table.exists()

    @contextlib.contextmanager
    def reading(self) -> Iterator[LabelState]:
        """The journal's state, which no other thread changes meanwhile."""
        with self._threads:
            yield self._journal.read()

    def current(self, photos: Photos) -> CurrentLabels:
        """With any edits of review.csv."""
        with self.reading() as state:
            is_behind = is_writable(self._folder) and not self._journal.is_complete
            is_table_new = self._table_seen != (stamp_of(self._table), state.mark)
            if is_behind or is_table_new or self._new_conflict_copies():
                self._record(photos, [])
            return self._labels(photos)

    def recorded(self, photos: Photos) -> CurrentLabels:
        """From the journal alone."""
        with self._threads:
            return self._labels(photos)

    def follow(self, photos: Photos) -> CurrentLabels:
        """As `current`, for photos that were just read. It records which of them have moved."""
        self._record(photos, [follow_photos])
        return self.current(photos)

    def decide(self, photos: Photos, decision: Decide) -> Entry | None:
        """The entry is on the disk when this returns. None if it changed nothing."""
        if not is_writable(self._folder):
            raise UserError(f"{self._folder} is read-only, so no label can be saved")
        return self._record(photos, [find_classes, decision])

    def note(self, photos: Photos, decision: Decide) -> CurrentLabels:
        """For what the product decides by itself. In a read-only run it lasts for this process."""
        self._record(photos, [decision])
        return self.current(photos)

    def merge(self, photos: Photos, other: Path) -> int:
        """Adds the entries of the copy in that folder, and returns how many were new."""
        if not is_writable(self._folder):
            raise UserError(f"{self._folder} is read-only, so nothing can be merged into it")
        theirs, table = Journal(other), other / REVIEW_TABLE
        saved = ReviewTable.read(table) if table.exists() else None
        with self._threads, self._lock():
            self._take_edits(photos)
            count = self._journal.merge(theirs.entries.values())
            # It may have edits that its own journal has not seen yet.
            if saved and saved.rows != ReviewTable.of(theirs.read()).rows:
                self._take_table(photos, saved, is_own_file=False, journal=theirs)
            self._write_table()
        return count

    def number_classes(self, photos: Photos, further: Iterable[str]) -> None:
        """Gives a number and a key to each class of the label files, and to the `further` ones."""
        self._record(photos, [functools.partial(find_classes, further=further)])

    def _record(self, photos: Photos, decisions: list[Decide]) -> Entry | None:
        """Takes in the edits of review.csv first, and brings it up to date last."""
        entry = None
        with self._threads, self._lock():
            if is_writable(self._folder):
                self._journal.complete()
            self._take_edits(photos)
            try:
                for decision in decisions:
                    entry = self._append(photos, decision)
            finally:
                self._write_table()
        return entry

    def _lock(self) -> contextlib.AbstractContextManager[object]:
        if not self._folder.is_dir():  # The lock would make a new folder of that name.
            raise UserError(f"{self._folder} has been moved or deleted; open it where it is now")
        if not is_writable(self._folder):
            return contextlib.nullcontext()
        return locked(self._folder / ".review.lock")

    def _labels(self, photos: Photos) -> CurrentLabels:
        state, known = self._journal.read(), self._current
        if not (known and known.photos is photos and known.revision == state.revision):
            known = self._current = CurrentLabels(state, photos)
        return known

    def _append(self, photos: Photos, decision: Decide) -> Entry | None:
        current = self._labels(photos)
        entry = decision(Draft(self._journal.read(), current))
        if entry:  # A read-only run can still be asked questions.
            self._journal.append(entry, is_saved=is_writable(self._folder))
        return entry

    def _take_edits(self, photos: Photos) -> None:
        stamp = stamp_of(self._table)
        if stamp is None:  # Some editors delete a file while they save it, so this is no edit.
            self._table_seen = _NO_TABLE
        elif stamp != self._table_seen.stamp:
            saved = ReviewTable.read(self._table)
            self._take_table(photos, saved, is_own_file=True)
            is_as_written = saved.rows == ReviewTable.of(self._journal.read()).rows
            self._table_seen = _Seen(stamp, saved.mark if is_as_written else None)
        self._conflict_copies |= (conflict_copies := self._new_conflict_copies())
        for file in conflict_copies:
            try:
                if (saved := ReviewTable.read(file)).revision is not None:
                    self._take_table(photos, saved, is_own_file=False)
            except UserError as error:
                logger.warning(f"{file} is not read: {error}")

    def _take_table(
        self, photos: Photos, saved: ReviewTable, is_own_file: bool, journal: Journal | None = None
    ) -> None:
        """The `journal` is the one that may have written it, if that is not this run's."""
        written_from = (journal or self._journal).as_marked
        entry = self._append(photos, lambda x: take_edits(x, saved, is_own_file, written_from))
        if entry and entry.description:
            logger.warning(entry.description)

    def _new_conflict_copies(self) -> dict[Path, object]:
        """With their stamps. A sync service adds words to the name of a file in conflict."""
        stamps = {file: stamp_of(file) for file in self._folder.glob(f"{self._table.stem}?*.csv")}
        return {file: x for file, x in stamps.items() if x != self._conflict_copies.get(file)}

    def _write_table(self) -> None:
        state, (stamp, mark) = self._journal.read(), self._table_seen
        is_saved_meanwhile = stamp_of(self._table) != stamp
        if mark == state.mark or is_saved_meanwhile or not is_writable(self._folder):
            return
        try:
            ReviewTable.of(state).write(self._table)
        except OSError as error:  # On Windows, Excel keeps others from replacing an open file.
            logger.warning(f"{self._table} is behind the journal, which has every label: {error}")
            self._table_seen = _Seen(stamp, state.mark)
        else:
            self._table_seen = _Seen(stamp_of(self._table), state.mark)
