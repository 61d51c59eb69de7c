"""A label file whose rows overrule all other labels. The review page keeps one."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from adsh_prg.data.labels.columns import Columns
from adsh_prg.data.labels.label_file import read_label_file
from adsh_prg.errors import UserError
from adsh_prg.spreadsheet import table_rows

SET_ASIDE = "set aside"  # as a reason for skipping
_COLUMNS = Columns("path", "label", "set_aside")
_YES = "yes"


class Correction(NamedTuple):
    label: str = ""  # empty takes the image's label away
    set_aside: bool = False  # The image is then neither trained on nor scored.


def read_corrections(file: Path) -> dict[str, Correction]:
    """By path. Of several rows for one path, the last counts."""
    found = {}
    for row in read_label_file(file, _COLUMNS, find=lambda path: ()):
        if row.group.casefold() not in ("", _YES):
            raise UserError(f"{row.place}: set_aside must be {_YES!r} or empty, not {row.group!r}")
        found[row.path] = Correction(row.label, bool(row.group))
    return found


def write_corrections(file: Path, corrections: Mapping[str, Correction]) -> None:
    with table_rows(file) as write:
        write(_COLUMNS)
        for path, (label, set_aside) in sorted(corrections.items()):
            write([path, label, _YES * set_aside])
