"""A run folder's journal: a line of JSON for each entry, only ever appended."""

import hashlib
import itertools
import os
from collections.abc import Iterable
from pathlib import Path

from adsh_prg.files import JOURNAL
from adsh_prg.progress import logger
from adsh_prg.runs.folder import Json
from adsh_prg.runs.journal.ledger import Ledger, next_mark
from adsh_prg.runs.journal.lines import TORN, JournalLines, line_of
from adsh_prg.runs.journal.state import PASSED_OVER_DAMAGE, Entry, LabelState

# Sync services add words to the name of a file that was changed in two places.
_CONFLICT_COPIES = f"*{Path(JOURNAL).stem}*.jsonl*"
_MOST_NAMED = 5


class Journal:
    """Several processes may read it at once. A writer must hold the folder's label lock.

    It forgets no entry that it has read. Those of conflict copies count too.
    """

    def __init__(self, folder: Path) -> None:
        self.path, self._ledger = folder / JOURNAL, Ledger()
        self._own = JournalLines(self.path)
        self._files = {self.path: self._own}
        self._mentioned: set[str] = set()  # digests of damaged lines

    @property
    def exists(self) -> bool:
        return any(self.path.parent.glob(_CONFLICT_COPIES))

    @property
    def entries(self) -> dict[str, Json]:
        """As they are stored, by id."""
        self.read()
        return self._ledger.stored

    def read(self) -> LabelState:
        """Only what has been added since the last time is parsed."""
        for path in sorted(self.path.parent.glob(_CONFLICT_COPIES)):
            if path not in self._files and path.is_file():
                self._files[path] = JournalLines(path)
        for path, lines in self._files.items():
            added = sum(map(self._ledger.add, lines.read_new()))
            if added and lines is not self._own:
                logger.warning(f"{added:,} entries of {path} are merged into the journal")
        for lines in self._files.values():
            self._mention_damage(lines)
        return self._ledger.state

    def append(self, entry: Entry, is_saved: bool = True) -> None:
        """It is on the disk when this returns. One that is not saved lasts for this process."""
        content = self._ledger.content_of(entry)
        if is_saved:
            self._write([content])
        self._ledger.add(content)
        entry.revision = self._ledger.state.revision

    def merge(self, entries: Iterable[Json]) -> int:
        """Adds those of another copy that this one lacks, and returns how many they were."""
        known = self.entries
        new = [content for content in entries if content["id"] not in known]
        self._write(new)
        self.read()
        return len(new)

    def as_marked(self, mark: str | None) -> LabelState | None:
        """The state that had this mark in one of its files, with numbers of its own."""
        stored = self.entries
        for lines in self._files.values():
            marks = list(itertools.accumulate(lines.ids, next_mark, initial=""))
            if mark in marks:
                ledger = Ledger()
                for id_ in itertools.islice(lines.ids, marks.index(mark)):
                    ledger.add(stored[id_])
                return ledger.state
        return None

    @property
    def is_complete(self) -> bool:
        """Whether its own file has every entry, and a note of every damaged line."""
        return len(self._own.ids) == len(self._ledger.stored) and not self._unnoted_damage()

    def complete(self) -> None:
        """Afterwards a conflict copy may be deleted, and no damage is mentioned again."""
        self.read()
        self._write([])
        if damage := self._unnoted_damage():
            self.append(Entry(PASSED_OVER_DAMAGE, damage=damage))

    def _write(self, new: list[Json]) -> None:
        """Any entry that its own file lacks comes first."""
        own, stored = self._own, self._ledger.stored
        if len(own.ids) < len(stored):
            new = [*(content for id_, content in stored.items() if id_ not in own.ids), *new]
        if not new:
            return
        with open(self.path, "a+b") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - 1))
            if file.read(1) not in (b"", b"\n"):
                if own.unfinished:
                    logger.warning(f"{self.path} ended in half an entry, which is passed over")
                file.write(TORN + b"\n" if own.unfinished else b"\n")
            file.writelines(map(line_of, new))
            file.flush()
            os.fsync(file.fileno())
        self.read()

    def _unnoted_damage(self) -> list[str]:
        damaged = {
            _digest(line) for lines in self._files.values() for line in lines.damaged.values()
        }
        entries = self._ledger.state.entries if damaged else ()
        return sorted(damaged - {digest for entry in entries for digest in entry.damage})

    def _mention_damage(self, lines: JournalLines) -> None:
        digests = {number: _digest(line) for number, line in lines.damaged.items()}
        if self._mentioned.issuperset(digests.values()):
            return
        new = set(self._unnoted_damage()) - self._mentioned
        self._mentioned.update(digests.values())
        if numbers := [str(number) for number, digest in digests.items() if digest in new]:
            more = ", ..." if len(numbers) > _MOST_NAMED else ""
            logger.warning(
                f"{lines.path} has {len(numbers):,} damaged line(s), which are passed over and "
                f"left in place: {', '.join(numbers[:_MOST_NAMED])}{more}. Every other entry "
                "counts, and what review.csv has of the lost labels and checks is taken from there"
            )


def _digest(line: bytes) -> str:
    return hashlib.sha256(line).hexdigest()[:16]
