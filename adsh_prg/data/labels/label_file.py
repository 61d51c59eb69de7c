"""Reads a CSV of file names and labels, as spreadsheets save it."""

import csv
import io
import itertools
import re
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from adsh_prg.errors import UserError
from adsh_prg.spreadsheet import unguard

MAX_BYTES = 2**30
_DELIMITERS = ",;\t|"
_HEADER_SEARCH_ROWS = 20
_INVISIBLE = dict.fromkeys([0x200B, 0x200E, 0x200F, 0xFEFF])
# Names without case, spaces or punctuation. The first tier that occurs in a header decides.
_PATH_NAMES = (
    re.compile("path"),
    re.compile("(file|image|img|photo|picture|relative)?(paths?|files?|filenames?|url)|fname"),
    re.compile("(image|img|photo|picture)(name)?s?"),
    re.compile("(image|img|photo|file)?id|name"),
)
_LABEL_NAMES = (
    re.compile("label"),
    re.compile("labels|(label|class|category)(name)?|classlabel|species|target"),
)


class NoLabelColumn(UserError):
    pass


class LabelRow(NamedTuple):
    place: str  # the file and row, for messages
    path: str
    label: str  # empty if unlabelled
    group: str


def clean(text: str) -> str:
    """Text as a person sees it: macOS and Windows store accents differently."""
    return unicodedata.normalize("NFC", text.translate(_INVISIBLE)).strip()


def read_label_file(path: Path, group_column: str = "") -> list[LabelRow]:
    text = _text(path)
    delimiter, header_row, header = _find_header(path, text)
    keys = [_key(name) for name in header]
    group_name = re.compile(re.escape(_key(group_column or "group")))
    columns = [_column(path, header, tiers) for tiers in (_PATH_NAMES, _LABEL_NAMES, [group_name])]

    rows = []
    for number, cells in itertools.islice(_rows(path, text, delimiter), header_row, None):
        place = f"{path} row {number}"
        if not any(cells) or cells == header:
            continue
        if any(cells[len(keys) :]):
            raise UserError(
                f"{place} has {len(cells)} cells and the header has {len(keys)}; "
                f"put quotes round text that holds {delimiter!r}"
            )
        cells += [""] * len(keys)
        name, label, group = ("" if at is None else clean(unguard(cells[at])) for at in columns)
        if "\n" in name + label or "\r" in name + label:
            raise UserError(f"{place} has a line break in a cell; look for a stray quote")
        rows.append(LabelRow(place, name, label, group))
    return rows


def _text(path: Path) -> str:
    if not path.is_file():
        raise UserError(f"the label file {path} does not exist")
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"{path} is larger than the limit of {MAX_BYTES:,} bytes")
    advice = "in the spreadsheet, save it as 'CSV UTF-8'"
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UserError(f"{path} line {line}: the encoding is not UTF-8; {advice}") from None
    if "\0" in text:
        raise UserError(f"{path} holds zero bytes, so its encoding is not UTF-8; {advice}")
    return text


def _rows(path: Path, text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    number = 0
    try:
        for number, cells in enumerate(reader, 1):
            yield number, [clean(cell) for cell in cells]
    except csv.Error as error:
        raise UserError(f"{path} row {number + 1}: a quote is out of place ({error})") from None


def _find_header(path: Path, text: str) -> tuple[str, int, list[str]]:
    """The first row that names both columns decides the delimiter. Titles above it are skipped."""

    def names_one(cells: list[str], tiers: Sequence[re.Pattern[str]]) -> bool:
        return any(tier.fullmatch(_key(cell)) for tier in tiers for cell in cells)

    without_label = None
    for delimiter in _DELIMITERS:
        rows = csv.reader(io.StringIO(text[: 2**17]), delimiter=delimiter, skipinitialspace=True)
        for number, cells in enumerate(itertools.islice(rows, _HEADER_SEARCH_ROWS), 1):
            if names_one(cells, _PATH_NAMES):
                if names_one(cells, _LABEL_NAMES):
                    return delimiter, number, [clean(cell) for cell in cells]
                without_label = without_label or cells
    if without_label:
        raise NoLabelColumn(f"{path} has no label column among {without_label}; name one 'label'")
    first_line = text.strip().partition("\n")[0][:80]
    raise UserError(
        f"{path} has no header row that names a 'path' and a 'label' column; "
        + (f"it starts with {first_line!r}" if first_line else "it is empty")
    )


def _column(path: Path, header: list[str], tiers: Sequence[re.Pattern[str]]) -> int | None:
    for tier in tiers:
        found = [at for at, name in enumerate(header) if tier.fullmatch(_key(name))]
        if len(found) > 1:
            names = " and ".join(repr(header[at]) for at in found)
            raise UserError(f"{path}: it is unclear which column to use of {names}; rename one")
        if found:
            return found[0]
    return None


def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", clean(name).casefold())
