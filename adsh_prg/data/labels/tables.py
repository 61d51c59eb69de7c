"""The cells of a label file: a CSV as spreadsheets save it, a list, JSON Lines, or a workbook.

The file of a labelling tool becomes such cells too.
"""

import csv
import functools
import io
import json
import re
import warnings
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from adsh_prg.data.images.files import SUFFIXES
from adsh_prg.data.labels import tools
from adsh_prg.data.labels.text_files import check_size, read_text
from adsh_prg.data.text import clean
from adsh_prg.errors import UserError
from adsh_prg.progress import logger

_WORKBOOKS, _JSON_LINES = (".xlsx", ".xlsm"), (".jsonl", ".ndjson")
TABLE_SUFFIXES = (".csv", ".tsv", *_WORKBOOKS, *_JSON_LINES)
_OTHER_FORMATS = {*".xls .xlsb .ods .numbers .parquet".split()}
# In a list, the extension tells where a name with spaces ends.
_NAME_THEN_WORDS = re.compile(
    rf"(?i)(.+?(?:{'|'.join(map(re.escape, SUFFIXES))}))\s+(.*[^\d\s.-].*)"
)


class Reading(NamedTuple):
    """One way to cut a file into cells."""

    separator: str
    rows: Callable[[], Iterator[list[str]]]
    first_number: int = 1  # of the first row, as an editor counts


def readings(path: Path) -> list[Reading]:
    if not path.is_file():
        raise UserError(f"the label file {path} does not exist")
    check_size(path, path.stat().st_size)
    if path.suffix.lower() in _OTHER_FORMATS:
        raise UserError(f"{path} is in a format that is not read; save it as 'CSV UTF-8' or .xlsx")
    if path.suffix.lower() == ".zip":
        raise UserError(f"{path} is an archive; unpack it, and give the label file in it")
    if (of_tool := tools.read(path)) is not None:
        rows = _as_rows([_flattened(record) for record in of_tool])
        return [Reading("", lambda: iter(rows), first_number=0)]
    if path.suffix.lower() in _WORKBOOKS:
        cells = _workbook(path)
        return [Reading("", lambda: iter(cells))]
    text = read_text(path)
    if path.suffix.lower() in _JSON_LINES:
        records = _json_lines(path, text)
        return [Reading("", lambda: iter(records), first_number=0)]
    delimited = [Reading(mark, functools.partial(_delimited, path, text, mark)) for mark in ",;\t|"]
    return [*delimited, Reading(" ", lambda: map(_spaced, io.StringIO(text)))]


def _delimited(path: Path, text: str, delimiter: str) -> Iterator[list[str]]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    number = 0
    try:
        for number, cells in enumerate(reader, 1):  # noqa: B007
            yield [clean(cell) for cell in cells]
    except csv.Error as error:
        raise UserError(f"{path} row {number + 1}: a quote is out of place ({error})") from None


def _spaced(line: str) -> list[str]:
    found = _NAME_THEN_WORDS.fullmatch(clean(line))
    return list(found.groups()) if found else clean(line).rsplit(maxsplit=_breaks(line))


def _breaks(line: str) -> int:
    """How many of the line's spaces come after its first extension. Without one, all count."""
    words = line.lower().split()
    ends = [at for at, word in enumerate(words) if word.endswith(tuple(SUFFIXES))]
    return len(words) - 1 - min(ends, default=0)


def _json_lines(path: Path, text: str) -> list[list[str]]:
    """A header of all the keys, and a row for each line. Numbers stay as they are written."""
    records = []
    for number, line in enumerate(text.split("\n"), 1):
        try:
            record = json.loads(line.strip() or "{}", parse_int=str, parse_float=str)
            if not isinstance(record, dict):
                raise ValueError("it must start with {")
            records.append(_flattened(record))
        except (ValueError, RecursionError) as error:
            reason = getattr(error, "msg", error)
            raise UserError(f"{path} line {number} is not one JSON object ({reason})") from None
    return _as_rows(records)


def _as_rows(records: list[dict[str, str]]) -> list[list[str]]:
    header = list(dict.fromkeys(name for record in records for name in record))
    return [header, *([record.get(name, "") for name in header] for record in records)]


def _flattened(record: dict[str, Any], prefix: str = "") -> dict[str, str]:
    cells = {}
    for name, value in record.items():
        if isinstance(value, list) and len(value) < 2:
            value = value[0] if value else None
        if isinstance(value, dict):
            cells.update(_flattened(value, f"{prefix}{name}."))
        elif value is None or value != value:  # Python writes NaN for an empty cell.
            cells[clean(prefix + name)] = ""
        else:
            text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            cells[clean(prefix + name)] = clean(text)
    return cells


def _workbook(path: Path) -> list[list[str]]:
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            check_size(path, sum(member.file_size for member in archive.infolist()))
        with open(path, "rb") as file, warnings.catch_warnings(action="ignore"):
            book, sheets = openpyxl.load_workbook(file, read_only=True, data_only=True), {}
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # Some programs record a wrong extent.
                rows = [list(map(_shown, row)) for row in sheet.iter_rows()]
                sheets.update({sheet.title: rows} if any(map(any, rows)) else {})
    except UserError:
        raise
    except Exception as error:  # A damaged workbook can make its parsers raise nearly anything.
        raise UserError(f"{path} is damaged, or no workbook ({error}); save it as CSV") from error
    first, *others = [*sheets] or [""]
    if others:
        logger.warning(f"{path}: only the sheet {first!r} is read, and not {', '.join(others)}")
    return sheets.get(first, [])


def _shown(cell: Any) -> str:
    """As the spreadsheet would write it to a CSV."""
    value = cell.value
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float) and value % 1 == 0:
        is_padded = re.fullmatch("0+", cell.number_format)
        return str(int(value)).zfill(len(cell.number_format) if is_padded else 0)
    return "" if value is None else clean(str(value))
