"""`data.where`, `exclude`, `rename` and `meant`: what a user settles, and no reader guesses."""

import fnmatch
import json
import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal

from adsh_prg.data.text import clean, folded
from adsh_prg.errors import UserError

_NUMBER = re.compile(r"[-+]?[0-9]+(\.[0-9]*)?(e[-+]?[0-9]{1,3})?")

EVERYTHING = "*"  # in data.meant

Conditions = Mapping[str, list[str]]  # by column: the values of which a row must have one


def read_conditions(where: Sequence[str]) -> Conditions:
    conditions: dict[str, list[str]] = {}
    for item in where:
        column, equals, value = map(clean, item.partition("="))
        if not (column and equals):
            raise UserError(f"data.where takes COLUMN=VALUE, not {item!r}")
        conditions.setdefault(column, []).append(value)
    return conditions


def has_value(cell: str, wanted: str) -> bool:
    """A star stands for any text. Spreadsheets change the case of `true`, and write 1 as 1.0."""
    cell, wanted = folded(cell), folded(wanted)
    if "*" in wanted:
        return fnmatch.fnmatchcase(cell, re.sub(r"[?\[]", r"[\g<0>]", wanted))
    if _NUMBER.fullmatch(cell) and _NUMBER.fullmatch(wanted):
        return Decimal(cell) == Decimal(wanted)
    return cell == wanted


def read_renames(rename: Sequence[str]) -> dict[str, str]:
    """An empty new name means no label."""
    renames: dict[str, str] = {}
    for item in rename:
        old, _, new = map(clean, item.rpartition("="))
        if not old or not new.isprintable():
            raise UserError(f"data.rename takes OLD=NEW, not {item!r}")
        if renames.setdefault(old, new) != new:
            raise UserError(f"data.rename gives {old!r} two names, {renames[old]!r} and {new!r}")
    return renames


class Exclusions:
    """Glob patterns for the files and folders below a root."""

    def __init__(self, patterns: Sequence[str]) -> None:
        self._tests = {pattern: _test_for(pattern) for pattern in patterns}
        self.counts = dict.fromkeys(patterns, 0)  # of the files that each has matched

    def exclude(self, path: str) -> bool:
        """Counts the file, if it is excluded."""
        matching = [pattern for pattern, test in self._tests.items() if test(clean(path))]
        for pattern in matching:
            self.counts[pattern] += 1
        return bool(matching)


def _test_for(pattern: str) -> Callable[[str], bool]:
    """A pattern with a slash is for the whole path, and any other for each name in it."""
    # A backslash is Windows's slash, except in the escapes of a name that is not UTF-8.
    glob = re.sub(r"\\(?!udc)", "/", clean(pattern)).rstrip("/").removeprefix("**/")
    is_for_path = "/" in glob
    glob = glob.removeprefix("./").lstrip("/")
    spellings = [glob, glob.replace("[", "[[]")]  # Brackets may also be a part of a name.
    if is_for_path:
        spellings += [f"{spelling}/*" for spelling in spellings]
    fits = re.compile("|".join(map(fnmatch.translate, spellings))).match
    return lambda path: any(map(fits, [path] if is_for_path else path.split("/")))


def flag(field: str, value: str, is_list: bool = True) -> str:
    """As a message offers it, ready for a shell."""
    if is_list and ("," in value or value.startswith(("(", "["))):
        value = json.dumps([value], ensure_ascii=False)
    return f"--config.data.{field}={shlex.quote(value)}"
