"""Reads a table of file names and labels. Where two readings are possible, it asks."""

import collections
import re
from collections.abc import Container, Sequence
from pathlib import Path
from typing import NamedTuple

from adsh_prg.data.labels import columns, path_columns
from adsh_prg.data.labels.columns import LABEL_NAMES, Columns, named, only
from adsh_prg.data.labels.corrections import IS_CHECK, YES
from adsh_prg.data.labels.header import Find, Rows, Table, find_table
from adsh_prg.data.labels.own_rows import (
    AS_WRITTEN,
    CHECK,
    CONFIDENCE,
    SOURCE,
    Standing,
    describe_guesses,
    standing_of,
)
from adsh_prg.data.labels.path_columns import PathColumns, path_in
from adsh_prg.data.labels.several import ONE_CLASS
from adsh_prg.data.labels.unused_columns import warn_of_unused
from adsh_prg.data.parts import are_parts
from adsh_prg.data.settings import Conditions, has_value
from adsh_prg.data.text import clean
from adsh_prg.errors import UserError
from adsh_prg.progress import logger
from adsh_prg.spreadsheet import unguard

_FLAGS = {"1": True, "1.0": True, "true": True, "0": False, "0.0": False, "false": False, "": False}
_EXTENSION = re.compile(r"\.\w{2,4}$")
_SEVERAL = re.compile(
    r'(\{"choices": ?)?\[["\'][^,]+,.+["\']\]\}?'
)  # a list, as JSON or Python write it
_MOST_ROWS_OF_NOTES, _MOST_VALUES_LISTED = 3, 10


class LabelRow(NamedTuple):
    place: str  # the file and row, for messages
    path: str
    label: str  # empty if unlabelled
    group: str
    split: str | None  # None if the file has no such column
    is_check: bool = False
    standing: Standing = Standing.PLAIN


class LabelFile(NamedTuple):
    header: list[str]
    rows: list[LabelRow]
    no_labels: UserError | None  # why no column gives labels
    label_columns: list[str]
    doubts: list[str]  # about which images the rows mean
    split_columns: list[str]  # unused ones whose values are parts


class _Labels(NamedTuple):
    columns: Sequence[int]
    by_row: list[list[str]]


def read_label_file(
    file: Path,
    given: Columns,
    find: Find,
    guesses: bool = True,
    where: Conditions | None = None,
    guessable: Container[str] | None = None,
) -> LabelFile:
    """Finds a table's columns, and reads the rows that meet the conditions.

    Args:
        guesses: Whether labels are also taken from columns whose names do not say so.
        where: Conditions on columns that the file lacks do not apply to it.
        guessable: If only the columns with these names may be taken so.
    """
    table = find_table(file, given, find)
    header = table.header
    group = _column(table, given.group or "group", "group")
    split = _column(table, given.split, "split")
    conditions = {at: x for name, x in (where or {}).items() for at in named(header, name)}
    rows = _meeting(table, table.rows(), conditions)
    doubts, split_columns = list[str](), list[str]()
    if given.path:
        paths = path_columns.by_header(table, given)
    else:
        paths = path_columns.by_evidence(table, rows, given, find, doubts)
    rows = _without_notes(table, rows, paths, find)

    others = columns.candidates(header, [*paths, group, split])
    others = [at for at in others if at not in conditions] or others
    others = [at for at in others if not are_parts(cells[at] for _, cells in rows)]
    others = [at for at in others if guessable is None or header[at] in guessable]
    labels, no_labels = _labels(table, rows, given, others if guesses else []), None
    if labels is None:
        labels = _Labels([], [[]] * len(rows))
        no_labels = columns.missing(file, header, "label", given.label)
    by_name = {unguard(name): at for at, name in enumerate(header)}
    if labels.columns or split is not None:
        own = [IS_CHECK, *([SOURCE, AS_WRITTEN, CONFIDENCE] if AS_WRITTEN in by_name else [])]
        used = {*paths, *labels.columns, *conditions, group, split, *map(by_name.get, own)}
        unused = [at for at in range(len(header)) if at not in used and split is None]
        parts = [at for at in unused if are_parts(cells[at] for _, cells in rows)]
        split_columns = [header[at] for at in parts]
        warn_of_unused(table, rows, {*used, *parts})

    read, guessed = [], 0
    for (place, cells), given_labels in zip(rows, labels.by_row, strict=True):
        path, group_name = clean(path_in(cells, paths)), _text_in(cells, group) or ""

        def cell(name: str, cells: list[str] = cells) -> str | None:
            return _text_in(cells, by_name.get(name))

        is_check = cell(SOURCE) == CHECK or (cell(IS_CHECK) or "").casefold() == YES
        for label in (clean(unguard(text)) for text in given_labels or [""]):
            standing = standing_of(label, cell) if label else Standing.PLAIN
            if standing is Standing.GUESSED:
                label, guessed = "", guessed + 1
            row = LabelRow(
                place, path, label, group_name, _text_in(cells, split), is_check, standing
            )
            if _SEVERAL.fullmatch(label):
                raise UserError(f"{place} has the labels {label}, but {ONE_CLASS}")
            if labels.columns and {"\n", "\r"} & set(row.path + row.label):
                raise UserError(f"{place} has a line break in a cell; look for a stray quote")
            read.append(row)
    if guessed:
        logger.warning(f"{file}: {describe_guesses(guessed)}")
    label_columns = [header[at] for at in labels.columns]
    return LabelFile(header, read, no_labels, label_columns, doubts, split_columns)


def _column(table: Table, name: str, role: str) -> int | None:
    found = named(table.header, name)
    return only(table.file, table.header, found, role) if found else None


def _text_in(cells: list[str], column: int | None) -> str | None:
    return None if column is None else clean(unguard(cells[column]))


def _without_notes(table: Table, rows: Rows, paths: PathColumns, find: Find) -> Rows:
    """Types or units below the header name no file, and have nothing in common with the data."""

    def names_file(cells: list[str]) -> bool:
        path = path_in(cells, paths)
        return bool(_EXTENSION.search(path) or find(path))

    head = rows[: _MOST_ROWS_OF_NOTES + 1] if table.has_header else []
    start = next((at for at, (_, cells) in enumerate(head) if names_file(cells)), 0)
    notes = {(at, cell) for _, cells in rows[:start] for at, cell in enumerate(cells) if cell}
    if not notes or any(cells[at] == note for _, cells in rows[start:] for at, note in notes):
        return rows
    if not all(path_in(cells, paths) for _, cells in rows[:start]):
        return rows
    for place, cells in rows[:start]:
        logger.warning(f"{place} names no image, and is taken for notes on the columns: {cells}")
    return rows[start:]


def _meeting(table: Table, rows: Rows, conditions: dict[int, list[str]]) -> Rows:
    kept = rows
    for at, wanted in conditions.items():
        counts = collections.Counter(cells[at] for _, cells in rows)
        fitting = {x: [cell for cell in counts if has_value(unguard(cell), x)] for x in wanted}
        if unmet := [value for value, cells in fitting.items() if not cells]:
            logger.warning(
                f"data.where: no row of {table.file} has {' or '.join(map(repr, unmet))} in "
                f"column {table.header[at]!r}"
            )
        allowed = {cell for cells in fitting.values() for cell in cells}
        kept = [(place, cells) for place, cells in kept if cells[at] in allowed]
        others = [f"{cell!r} ({n:,})" for cell, n in counts.most_common() if cell not in allowed]
        if others:
            more = ", ..." if len(others) > _MOST_VALUES_LISTED else ""
            logger.info(
                f"data.where passes over the rows of {table.file} whose {table.header[at]!r} is "
                f"{', '.join(others[:_MOST_VALUES_LISTED])}{more}"
            )
    return kept


def _labels(table: Table, rows: Rows, given: Columns, others: list[int]) -> _Labels | None:
    """The named column, Label Studio's, the only other, or a column of 0 and 1 for each class."""
    header = table.header
    if found := named(header, given.label, LABEL_NAMES):
        at = only(table.file, header, found, "label")
        return _Labels([at], [[cells[at]] for _, cells in rows])
    if given.label or not others:
        return None
    others = named(header, "choice") or others
    if len(others) == 1:
        values = [cells[others[0]] for _, cells in rows]
        # Captions, sizes and ids would each be a class.
        if len(rows) < 10 or len(set(values)) <= len(rows) / 2 or not table.has_header:
            logger.info(f"{table.file}: the labels are taken from column {header[others[0]]!r}.")
            return _Labels(others, [[value] for value in values])
    elif all(cells[at].lower() in _FLAGS for _, cells in rows for at in others):
        classes = [
            at for at in others if columns.key(header[at]) not in ("unlabeled", "unlabelled")
        ]
        labels = [[header[at] for at in classes if _FLAGS[cells[at].lower()]] for _, cells in rows]
        # Where many rows have several, the columns are attributes, and one of them is wanted.
        if table.has_header and sum(len(own) > 1 for own in labels) <= len(rows) / 4:
            return _Labels(others, labels)
    return None
