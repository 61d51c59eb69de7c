"""Tables whose text stays text in a spreadsheet, and reads back as it was."""

import contextlib
import csv
import itertools
import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from adsh_prg.errors import UserError
from adsh_prg.files import replacing

SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx")
_WORKBOOK_ROWS = 2**20
# Apostrophes that are there already count too, so that `unguard` undoes `guard` for any text.
_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+\-@])")
_NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff]")
# A surrogate stands for a byte of a file name that is not UTF-8, and is written as an escape.
_ACCENT = re.compile("[^\0-\x7f\ud800-\udfff]")

Cell = str | float | int
Table = dict[str, Sequence[Any]]  # columns by name, with None for an empty cell
WriteRow = Callable[[Iterable[Cell]], object]


class Share(float):
    """A number that a CSV shows with six decimals."""

    def __str__(self) -> str:
        return f"{self:.6f}"

    __repr__ = __str__


def guard(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text


def unguard(text: str) -> str:
    return text.removeprefix("'") if _FORMULA.match(text) else text


def table_rows(path: Path, marked: bool = False) -> contextlib.AbstractContextManager[WriteRow]:
    """Gives a function that writes one row. The file appears only once it is whole.

    Args:
        marked: Whether a CSV starts with a byte order mark, without which Excel garbles accents.
    """
    return _workbook_rows(path) if path.suffix.lower() == ".xlsx" else _csv_rows(path, marked)


def has_accents(rows: Iterable[Iterable[Any]]) -> bool:
    """Only then is the mark worth its cost, which is that some programs take it for text."""
    return any(isinstance(cell, str) and _ACCENT.search(cell) for row in rows for cell in row)


def write_table(path: Path, table: Table, for_people: bool = False) -> None:
    with table_rows(path, for_people and has_accents([table, *table.values()])) as write:
        write(table)
        for row in zip(*table.values(), strict=True):
            write(map(_as_cell, row))


def _as_cell(value: Any) -> Cell:
    if isinstance(value, float):
        return "" if math.isnan(value) else Share(value)
    return "" if value is None else value


@contextlib.contextmanager
def _csv_rows(path: Path, marked: bool) -> Iterator[WriteRow]:
    encoding = "utf-8-sig" if marked else "utf-8"
    with replacing(path, "w", encoding=encoding, errors="backslashreplace", newline="") as file:
        writer = csv.writer(file, delimiter="\t" if path.suffix.lower() == ".tsv" else ",")
        yield lambda row: writer.writerow(
            guard(cell) if isinstance(cell, str) else cell for cell in row
        )


@contextlib.contextmanager
def _workbook_rows(path: Path) -> Iterator[WriteRow]:
    import openpyxl

    book, numbers = openpyxl.Workbook(write_only=True), itertools.count(1)
    sheet = book.create_sheet("adsh_prg")

    def typed(cell: Cell) -> Any:
        if not isinstance(cell, str):
            return round(cell, 6)
        shown = _NOT_IN_XML.sub(lambda found: ascii(found[0])[1:-1], cell)
        # A text cell runs nothing, so only an apostrophe that reading would remove needs a guard.
        text = openpyxl.cell.WriteOnlyCell(sheet, guard(shown) if shown[:1] == "'" else shown)
        text.data_type, text.number_format = "s", "@"
        return text

    def write(row: Iterable[Cell]) -> None:
        if next(numbers) > _WORKBOOK_ROWS:
            raise UserError(f"{path}: a workbook holds {_WORKBOOK_ROWS:,} rows; write a .csv")
        sheet.append(list(map(typed, row)))

    with replacing(path) as file:
        try:
            yield write
        finally:
            book.save(file)  # which also removes the sheet's temporary file
