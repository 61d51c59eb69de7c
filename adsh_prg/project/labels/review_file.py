"""review.csv: the journal's decisions as a table that people may read and edit."""

import csv
import hashlib
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple, Self

from adsh_prg.data.labels import corrections
from adsh_prg.data.text import clean
from adsh_prg.runs.journal.state import LabelState, PhotoRecord
from adsh_prg.spreadsheet import has_accents, table_rows

# The name of an empty column. Unlike a cell, it is still there when every row has been deleted.
_REVISION = re.compile(r"revision (\d+)(?: ([0-9a-f]{16}))?")
_UNWRITABLE = re.compile(r"[\n\r]")  # Such a path is only in the journal.


class Row(NamedTuple):
    label: str
    is_aside: bool
    notes: Mapping[str, str]  # the cells of the user's own columns, without the empty ones
    check: str = ""


class ReviewTable(NamedTuple):
    revision: int | None  # None if the file does not say
    mark: str | None  # that of the journal's entries then, which another copy's would not have
    own_columns: list[str]
    rows: dict[str, Row]  # by `clean` path
    digest: str = ""  # of the file that was read
    is_cut_off: bool = False  # whether the file ends in the middle of a line

    @classmethod
    def of(cls, state: LabelState) -> Self:
        names, rows = {number: state.name_of(number) for number in state.classes}, {}
        for path, number in listed_records(state).items():
            record = state.photos[number]
            label = "" if record.label is None or record.rivals else names.get(record.label, "")
            notes = {name: text for name, text in record.notes.items() if name in state.own_columns}
            is_aside = record.is_aside and not record.rivals
            rows[path] = Row(label, is_aside, notes, _check_kind(record, state.sampling.cut))
        return cls(state.revision, state.mark, state.own_columns, rows)

    @classmethod
    def read(cls, file: Path) -> Self:
        content = file.read_bytes()
        digest = hashlib.sha256(content).hexdigest()[:16]
        if b"\n" not in content and b"\r" not in content:  # not even the header is whole
            return cls(None, None, [], {}, digest, is_cut_off=True)
        other_columns, rows = corrections.read_with_other_columns(file, _is_cut_off(content))
        marks = [found for name in other_columns if (found := _REVISION.fullmatch(name))]
        revision, mark = (int(marks[0][1]), marks[0][2]) if marks else (None, None)
        own = [name for name in other_columns if not _REVISION.fullmatch(name)]
        by_path = {}
        for path, ((label, is_aside, check), cells) in rows.items():
            notes = {name: cells[name] for name in own if cells[name]}
            if typed := [cells[each[0]] for each in marks if cells[each[0]]]:
                notes["notes"] = " ".join(filter(None, [notes.get("notes"), *typed]))
            by_path[path] = Row(label, is_aside, notes, check)
        if "notes" not in own and any("notes" in row.notes for row in by_path.values()):
            own.append("notes")  # Someone has taken the empty column for a place to write.
        return cls(revision, mark, own, by_path, digest, _is_cut_off(content))

    def write(self, file: Path) -> None:
        revision = f"revision {self.revision} {self.mark}".strip()
        lines = [[*corrections.COLUMNS, *self.own_columns, revision, corrections.IS_CHECK]]
        for path in sorted(self.rows):
            label, is_aside, notes, check = self.rows[path]
            own = (notes.get(name, "") for name in self.own_columns)
            lines.append([path, label, corrections.YES if is_aside else "", *own, "", check])
        with table_rows(file, has_accents(lines)) as write:
            for line in lines:
                write(line)


def listed_records(state: LabelState) -> dict[str, int]:
    """The number of each row's record, by path. A label that is held back has no row."""
    listed = (
        (number, record)
        for number, record in state.photos.items()
        if (record.is_decided or record.is_check) and not record.is_held_back
    )
    # Where two records have one path, that with a decision comes last, and so has the row.
    in_order = sorted(listed, key=lambda each: each[1].is_decided)
    return {clean(x.path): number for number, x in in_order if not _UNWRITABLE.search(x.path)}


def _check_kind(record: PhotoRecord, cut: float) -> str:
    if not record.is_check:
        return ""
    is_uniform = record.number < cut if record.number else record.brought and record.brought[1]
    return corrections.YES if is_uniform else corrections.TOP_UP


def _is_cut_off(content: bytes) -> bool:
    """Whether a table that we wrote ends in a part of a row. An editor may drop the line end."""
    lines = content.decode(errors="replace").splitlines()
    if content.endswith((b"\n", b"\r")) or "revision " not in lines[0]:
        return False
    header, last = (next(csv.reader([line])) for line in (lines[0], lines[-1]))
    is_last_cell_whole = header[-1] != corrections.IS_CHECK or last[-1] in (
        "",
        *corrections.CHECK_KINDS,
    )
    return len(last) < len(header) or not is_last_cell_whole
