"""Reads a table of file names and labels. Where two readings are possible, it asks."""

import contextlib
import itertools
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from adsh_prg.data.images.files import SUFFIXES
from adsh_prg.data.labels import columns
from adsh_prg.data.labels.columns import LABEL_NAMES, PATH_NAMES, Columns, named, only
from adsh_prg.data.labels.tables import Reading, clean, readings
from adsh_prg.errors import UserError
from adsh_prg.progress import logger
from adsh_prg.spreadsheet import unguard

_HEAD_ROWS, _HEADER_ROWS = 200, 20
_FLAGS = {"1": True, "1.0": True, "true": True, "0": False, "0.0": False, "false": False, "": False}

Find = Callable[[str], Sequence[int]]  # the images that a path may mean
Rows = list[tuple[str, list[str]]]  # each with its place


class LabelRow(NamedTuple):
    place: str  # the file and row, for messages
    path: str
    label: str  # empty if unlabelled
    group: str


class _Table(NamedTuple):
    reading: Reading
    start: int  # the first row of data, from 0
    header: list[str]  # "1", "2", ... where the file has none
    paths: list[int]  # the columns that may hold them


def read_label_file(file: Path, given: Columns, find: Find, guesses: bool = True) -> list[LabelRow]:
    """With `guesses`, labels are also taken from columns whose names do not say so."""
    table = _find_table(file, given, find)
    header, rows = table.header, list(_data(file, table))
    path = only(file, header, table.paths, "path")
    groups = named(header, given.group or "group")
    group = only(file, header, groups, "group") if groups else None

    if found := named(header, given.label, LABEL_NAMES):
        at = only(file, header, found, "label")
        labels = [[cells[at]] for _, cells in rows]
    elif guesses and not given.label:
        labels = _unnamed_labels(file, header, columns.candidates(header, [path, group]), rows)
    else:
        raise columns.missing(file, header, "label", given.label)

    read = []
    for (place, cells), own in zip(rows, labels, strict=True):
        for label in own or [""]:
            texts = cells[path], label, "" if group is None else cells[group]
            row = LabelRow(place, *(clean(unguard(text)) for text in texts))
            if {"\n", "\r"} & set(row.path + row.label):
                raise UserError(f"{place} has a line break in a cell; look for a stray quote")
            read.append(row)
    return read


def read_cells(file: Path, given: Columns, find: Find) -> tuple[list[str], Rows]:
    """The header, and the rows as they are written, for a caller that wants every column."""
    table = _find_table(file, given, find)
    return table.header, list(_data(file, table))


def header_of(file: Path, given: Columns, find: Find) -> list[str]:
    return _find_table(file, given, find).header


def _find_table(file: Path, given: Columns, find: Find) -> _Table:
    """A header that names both columns decides. Otherwise the cells that name images do."""
    heads = [(reading, _head(reading)) for reading in readings(file)]
    without_label = None
    for reading, head in heads:
        for number, cells in enumerate(head[:_HEADER_ROWS]):
            is_data = given.path.isdecimal() or any(map(_has_suffix, cells))
            if not is_data and (paths := named(cells, given.path, PATH_NAMES)):
                if named(cells, given.label, LABEL_NAMES):
                    return _Table(reading, number + 1, cells, paths)
                without_label = without_label or _Table(reading, number + 1, cells, paths)
    # A label may start with a comma, but never with a tab.
    for reading, head in sorted(heads, key=lambda pair: pair[0].separator != "\t"):
        if table := _table_by_content(file, reading, head, given, find):
            return table
    if without_label:
        return without_label
    first = next((", ".join(cells) for _, head in heads for cells in head if any(cells)), "")
    if not first:
        list(heads[0][0].rows())  # A stray quote may be why.
        raise UserError(f"{file} has no labels; it is empty")
    raise UserError(
        f"{file} has no header row that names a 'path' and a 'label' column, and no column names "
        f"the images; it starts with {first[:80]!r}. See data.path_column and data.label_column"
    )


def _head(reading: Reading) -> list[list[str]]:
    head: list[list[str]] = []
    with contextlib.suppress(UserError):  # Under a wrong separator, quotes are out of place.
        head.extend(itertools.islice(reading.rows(), _HEAD_ROWS))
    return head


def _table_by_content(
    file: Path, reading: Reading, head: list[list[str]], given: Columns, find: Find
) -> _Table | None:
    wide = {number: cells for number, cells in enumerate(head) if len(cells) > 1 and any(cells)}

    def rows_naming_images(column: int, test: Callable[[str], object]) -> list[int]:
        return [n for n, cells in wide.items() if any(map(test, filter(None, cells[column:][:1])))]

    def columns_of(test: Callable[[str], object]) -> dict[int, list[int]]:
        found = {at: rows_naming_images(at, test) for at in range(max(map(len, wide.values())))}
        return {at: rows for at, rows in found.items() if 2 * len(rows) >= len(wide)}

    # A class number may pass for an image's bare name, so extensions count first.
    naming = wide and (columns_of(_has_suffix) or columns_of(lambda cell: find(unguard(cell))))
    if not naming:
        return None
    start = min(rows[0] for rows in naming.values())
    width = max(len(cells) for number, cells in wide.items() if number >= start)
    above = [n for n in wide if n < start and len(wide[n]) >= len(wide[start])]
    below = {cell for number, cells in wide.items() if number >= start for cell in cells}
    # A row whose image is missing shares its label with others, which a header does not.
    while above and not below.isdisjoint(filter(None, wide[above[-1]])) and width == 2:
        start = above.pop()
    header = wide[above[-1]] if above else [str(at + 1) for at in range(width)]
    paths = named(header, given.path) if given.path else [at for at in naming if at < len(header)]
    if not paths:
        raise columns.missing(file, header, "path", given.path)
    if by_name := [at for at in named(header, "", PATH_NAMES) if at in paths]:
        paths = by_name
    return _Table(reading, above[-1] + 1 if above else start, header, paths)


def _has_suffix(cell: str) -> bool:
    return cell.lower().endswith(tuple(SUFFIXES))


def _data(file: Path, table: _Table) -> Iterator[tuple[str, list[str]]]:
    width = len(table.header)
    for number, cells in itertools.islice(enumerate(table.reading.rows(), 1), table.start, None):
        place = f"{file} row {number}"
        if not any(cells) or (cells == table.header and not cells[0].isdecimal()):
            continue
        if any(cells[width:]) and table.reading.separator:
            raise UserError(
                f"{place} has {len(cells)} cells and the header has {width}; "
                f"put quotes round text that holds {table.reading.separator!r}"
            )
        yield place, cells + [""] * width


def _unnamed_labels(
    file: Path, header: list[str], others: list[int], rows: Rows
) -> list[list[str]]:
    """Label Studio's column, the only other one, or a column of 0 and 1 for each class."""
    others = named(header, "choice") or others
    if len(others) == 1:
        values = [cells[others[0]] for _, cells in rows]
        # Captions, sizes and ids would each be a class.
        if len(rows) < 10 or len(set(values)) <= len(rows) / 2 or header[0] == "1":
            logger.info(f"{file}: the labels are taken from column {header[others[0]]!r}.")
            return [[value] for value in values]
    elif others and all(cells[at].lower() in _FLAGS for _, cells in rows for at in others):
        classes = [
            at for at in others if columns.key(header[at]) not in ("unlabeled", "unlabelled")
        ]
        labels = [[header[at] for at in classes if _FLAGS[cells[at].lower()]] for _, cells in rows]
        # Where many rows have several, the columns are attributes, and one of them is wanted.
        if header[0] != "1" and sum(len(own) > 1 for own in labels) <= len(rows) / 4:
            return labels
    raise columns.missing(file, header, "label")
