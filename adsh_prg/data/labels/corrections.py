"""A label file whose rows overrule other labels, as a run's review.csv does."""

import contextlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from adsh_prg.data.dataset import Check
from adsh_prg.data.labels.columns import Columns, missing, named, only
from adsh_prg.data.labels.header import find_table
from adsh_prg.data.text import clean
from adsh_prg.errors import UserError
from adsh_prg.spreadsheet import unguard

SET_ASIDE = "set aside"  # as a reason for skipping
COLUMNS = ("path", "label", "set_aside")
YES, TOP_UP = "yes", "top-up"
IS_CHECK = "is_check"  # a further column
# A table has no weights, so a check that topped up a rare class is held out and does not count.
CHECK_KINDS = {YES: Check(1.0, is_uniform=True), TOP_UP: Check(0.0, is_uniform=False)}
_PATH_AND_LABEL = Columns("path", "label")

Cells = dict[str, str]  # by the names of their columns


class Correction(NamedTuple):
    label: str = ""  # empty takes the image's label away
    set_aside: bool = False  # The image is then neither trained on nor scored.
    check: str = ""  # a key of CHECK_KINDS, for an image that must never train


def holds_corrections(file: Path, columns: Sequence[str] = COLUMNS) -> bool:
    with contextlib.suppress(UserError):  # What is wrong shows when it is read as a label file.
        header = find_table(file, _PATH_AND_LABEL, lambda path: ()).header
        return all(named(header, column) for column in columns)
    return False


def read_corrections(file: Path) -> dict[str, Correction]:
    """By path. Of several rows for one path, the last counts."""
    _, rows = read_with_other_columns(file)
    return {path: correction for path, (correction, _) in rows.items()}


def read_with_other_columns(
    file: Path, is_cut_off: bool = False
) -> tuple[list[str], dict[str, tuple[Correction, Cells]]]:
    """The names of the other columns, and each path's correction with its cells in those.

    Args:
        is_cut_off: Whether the last row is incomplete, and so left out.
    """
    table = find_table(file, _PATH_AND_LABEL, lambda path: ())
    header, rows = table.header, table.rows()[: -1 if is_cut_off else None]
    if not named(header, "label"):
        raise missing(file, header, "label")
    own = [only(file, header, found, x) for x in COLUMNS if (found := named(header, x))]
    check_column = named(header, IS_CHECK)[:1]
    others: dict[str, int] = {}
    for at, name in enumerate(map(unguard, header)):
        if at not in own + check_column and (name or any(cells[at] for _, cells in rows)):
            others[name if name and name not in others else f"{name} ({at + 1})".strip()] = at

    by_path = {}
    for place, cells in rows:
        path, label, *rest = (clean(unguard(cells[at])) for at in own)
        set_aside = "".join(rest)
        if set_aside.casefold() not in ("", YES):
            raise UserError(f"{place}: set_aside must be {YES!r} or empty, not {set_aside!r}")
        check = "".join(clean(cells[at]).casefold() for at in check_column)
        if check not in ("", *CHECK_KINDS):
            raise UserError(
                f"{place}: {IS_CHECK} must be {YES!r}, {TOP_UP!r} or empty, not {check!r}"
            )
        if {"\n", "\r"} & set(path + label):
            raise UserError(f"{place} has a line break in a cell; look for a stray quote")
        if path:
            other_cells = {name: unguard(cells[at]) for name, at in others.items()}
            by_path[path] = Correction(label, bool(set_aside), check), other_cells
    return list(others), by_path
