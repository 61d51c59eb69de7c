"""Finds a label file's header, and the rows of data below it."""

import contextlib
import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from adsh_prg.data.images.files import SUFFIXES
from adsh_prg.data.labels import columns
from adsh_prg.data.labels.columns import LABEL_NAMES, PATH_NAMES, Columns, Tiers, named
from adsh_prg.data.labels.tables import TABLE_SUFFIXES, Reading, readings
from adsh_prg.data.parts import are_parts
from adsh_prg.errors import UserError
from adsh_prg.progress import logger
from adsh_prg.spreadsheet import unguard

_HEAD_ROWS, _HEADER_ROWS = 200, 20

Find = Callable[[str], Sequence[int]]  # the images that a path may mean
Rows = list[tuple[str, list[str]]]  # each with its place


class Table(NamedTuple):
    file: Path
    reading: Reading
    start: int  # the first row of data, from 0
    header: list[str]  # "1", "2", ... where the file has none
    paths: list[int]  # the columns that seem to hold them

    @property
    def has_header(self) -> bool:
        return self.header[0] != "1"

    def rows(self) -> Rows:
        """As they are written, and at least as wide as the header."""
        width, rows = len(self.header), []
        numbered = enumerate(self.reading.rows(), self.reading.first_number)
        for number, cells in itertools.islice(numbered, self.start, None):
            place = f"{self.file} row {number}"
            if not any(cells) or (cells == self.header and not cells[0].isdecimal()):
                continue
            if any(cells[width:]) and self.reading.separator:
                raise UserError(
                    f"{place} has {len(cells)} cells and the header has {width}; "
                    f"put quotes round text that holds {self.reading.separator!r}"
                )
            rows.append((place, cells + [""] * (width - len(cells))))
        return rows


def find_table(file: Path, given: Columns, find: Find) -> Table:
    """A header that names both columns decides. Otherwise the cells that name images do."""
    heads = [(reading, _head(reading)) for reading in readings(file)]
    without_label = None
    for table in _tables_by_names(file, heads, given):
        if named(table.header, given.label, LABEL_NAMES):
            return _with_whole_labels(table, given)
        without_label = without_label or table
    without_images = None
    # A label may start with a comma, but never with a tab.
    for reading, head in sorted(heads, key=lambda pair: pair[0].separator != "\t"):
        if by_content := _table_by_content(file, reading, head, given, find, least_width=2):
            if any(find(unguard(cell)) for cells in head[by_content.start :] for cell in cells):
                return _with_whole_labels(by_content, given)
            without_images = without_images or by_content
    if last := without_images or without_label:
        return last
    if only_paths := _table_by_content(file, *heads[0], given, find, least_width=1):
        return only_paths
    first = next((", ".join(cells) for _, head in heads for cells in head if any(cells)), "")
    if not first:
        list(heads[0][0].rows())  # A stray quote may be why.
        raise UserError(f"{file} has no labels; it is empty")
    raise UserError(
        f"{file} has no header row that names a 'path' and a 'label' column, and no column names "
        f"the images; it starts with {first[:80]!r}. See data.path_column and data.label_column"
    )


def table_with_column(file: Path, names: Tiers) -> Table | None:
    """For a table that names no images. Its `paths` are the columns with such a name."""
    for reading in readings(file):
        if reading.separator == " ":  # Any line of words might have one of the names.
            continue
        for number, cells in enumerate(_head(reading)[:_HEADER_ROWS]):
            is_list_item = number and len(cells) < 2 and file.suffix.lower() not in TABLE_SUFFIXES
            if not is_list_item and (found := named(cells, "", names)):
                return Table(file, reading, number + 1, cells, found)
    return None


def has_suffix(cell: str) -> bool:
    return cell.lower().endswith(tuple(SUFFIXES))


def _head(reading: Reading) -> list[list[str]]:
    head: list[list[str]] = []
    with contextlib.suppress(UserError):  # Under a wrong separator, quotes are out of place.
        head.extend(itertools.islice(reading.rows(), _HEAD_ROWS))
    return head


def _tables_by_names(
    file: Path, heads: list[tuple[Reading, list[list[str]]]], given: Columns
) -> Iterator[Table]:
    for reading, head in heads:
        for number, cells in enumerate(head[:_HEADER_ROWS]):
            is_data = given.path.isdecimal() or any(map(has_suffix, cells))
            if not is_data and (paths := columns.for_paths(cells, given.path)):
                yield Table(file, reading, number + 1, cells, paths)


def _table_by_content(
    file: Path,
    reading: Reading,
    head: list[list[str]],
    given: Columns,
    find: Find,
    least_width: int,
) -> Table | None:
    wide = {n: cells for n, cells in enumerate(head) if len(cells) >= least_width and any(cells)}

    def rows_naming_images(column: int, test: Callable[[str], object]) -> list[int]:
        filled = {n: cells[column] for n, cells in wide.items() if any(cells[column : column + 1])}
        return [n for n, cell in filled.items() if test(cell)]

    def columns_of(test: Callable[[str], object]) -> dict[int, list[int]]:
        found = {at: rows_naming_images(at, test) for at in range(max(map(len, wide.values())))}
        return {at: rows for at, rows in found.items() if 2 * len(rows) >= len(wide)}

    # A class number may pass for an image's bare name, so extensions count first.
    naming = wide and (columns_of(has_suffix) or columns_of(lambda cell: find(unguard(cell))))
    if not naming:
        return None
    start = min(rows[0] for rows in naming.values())
    width = max(len(cells) for number, cells in wide.items() if number >= start)
    above = [n for n in wide if n < start and len(wide[n]) >= len(wide[start])]
    below = {cell for number, cells in wide.items() if number >= start for cell in cells}
    # A row whose image is missing shares its label with others, which a header does not.
    while above and not below.isdisjoint(filter(None, wide[above[-1]])) and width == 2:
        start = above.pop()
    # Below a header there may be a row of types or units.
    if given.label and not given.label.isdecimal():
        above = [n for n in above if named(wide[n], given.label)] or above
    header = wide[above[-1]] if above else [str(at + 1) for at in range(width)]
    paths = [at for at in naming if at < len(header)]
    if given.path:
        paths = columns.for_paths(header, given.path)
    if not paths:
        raise columns.missing(file, header, "path", given.path)
    if by_name := [at for at in named(header, "", PATH_NAMES) if at in paths]:
        paths = paths if given.path else by_name
    return Table(file, reading, above[-1] + 1 if above else start, header, paths)


def _with_whole_labels(table: Table, given: Columns) -> Table:
    """In a list of ids and words, all that follows the id is the label."""
    if table.reading.separator != " " or table.paths[0] != 0:
        return table
    may_have_more_columns = len(table.header) > 2 if table.has_header else any(given)
    rows = [cells for cells in _head(table.reading)[table.start :] if cells]
    has_words = any(re.search(r"[^\d.-]", "".join(cells[1:])) for cells in rows)
    if may_have_more_columns or not has_words or are_parts(cells[-1] for cells in rows):
        return table
    if len(table.header) > 2 and all(len(cells) == len(table.header) for cells in rows):
        logger.warning(
            f"{table.file}: all that follows the id is taken for the label; if those are columns, "
            "choose one by its number with data.label_column"
        )

    def joined() -> Iterator[list[str]]:
        return ([*cells[:1], " ".join(cells[1:])] for cells in table.reading.rows())

    reading = table.reading._replace(rows=joined)
    return table._replace(reading=reading, header=table.header[:2], paths=[0])
