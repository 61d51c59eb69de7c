"""CSV files whose text stays text in a spreadsheet, and reads back as it was."""

import contextlib
import csv
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from adsh_prg.files import replacing

# Apostrophes that are there already count too, so that `unguard` undoes `guard` for any text.
_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+\-@])")

Cell = str | float | int


def guard(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text


def unguard(text: str) -> str:
    return text.removeprefix("'") if _FORMULA.match(text) else text


@contextlib.contextmanager
def csv_rows(path: Path) -> Iterator[Callable[[Iterable[Cell]], object]]:
    """Yields a function that writes one row. The file appears only once it is whole."""
    with replacing(path, "w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        writer = csv.writer(file)
        yield lambda row: writer.writerow(
            guard(cell) if isinstance(cell, str) else cell for cell in row
        )
