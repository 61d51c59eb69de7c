"""The classes that a user names in advance, each with the words that describe it."""

import json
import os
import re
from collections.abc import Sequence
from pathlib import Path

from adsh_prg.data.dataset import MAX_CLASSES
from adsh_prg.data.labels.columns import LABEL_NAMES, named, only
from adsh_prg.data.labels.header import Table, table_with_column
from adsh_prg.data.labels.tables import TABLE_SUFFIXES
from adsh_prg.data.labels.text_files import read_text
from adsh_prg.data.text import clean, is_visible
from adsh_prg.errors import UserError
from adsh_prg.progress import logger
from adsh_prg.spreadsheet import SUFFIXES, unguard

ClassList = list[tuple[str, str]]  # a name and its description, which may be empty
_DESCRIPTIONS = (re.compile("description"), re.compile("(description|prompt|text|caption)s?"))


def read_class_list(text: str) -> ClassList:
    """Names with commas between them, or a file: a table, a name on each line, or JSON."""
    path = Path(text).expanduser()
    is_file = os.path.isfile(path) or path.suffix.lower() in (*SUFFIXES, *TABLE_SUFFIXES, ".json")
    if not is_file and text.lstrip().startswith("["):
        return _of_json(text, "--classes")
    if not is_file:
        return [(name, "") for name in re.split("[,\uff0c\u3001]", text)]
    if not path.is_file():
        raise UserError(f"the file of classes {path} does not exist")
    if path.suffix.lower() == ".json":
        return _of_json(read_text(path), str(path))
    if table := table_with_column(path, LABEL_NAMES):
        return _of_table(table)
    if path.suffix.lower() in TABLE_SUFFIXES:
        raise UserError(
            f"{path} needs a header with the column 'label', and may have 'description'"
        )
    return [(line, "") for line in read_text(path).splitlines() if line.strip()]


def class_fields(classes: ClassList) -> dict[str, tuple[str, ...]]:
    """As the config has them, where a name stands in for a missing description."""
    names = tuple(" ".join(clean(name).split()) for name, _ in classes)
    each = zip(names, classes, strict=True)
    descriptions = tuple(clean(description) or name for name, (_, description) in each)
    check_classes(names, descriptions)
    first_with: dict[str, str] = {}
    for name, description in zip(names, descriptions, strict=True):
        if (first := first_with.setdefault(description.casefold(), name)) != name:
            logger.warning(
                f"{first!r} and {name!r} are both described as {description!r}, so only labels can "
                "tell them apart"
            )
    return {"data.classes": names, "data.descriptions": descriptions}


def check_classes(names: Sequence[str], descriptions: Sequence[str]) -> None:
    if len(names) > MAX_CLASSES:
        raise UserError(f"there can be at most {MAX_CLASSES:,} classes, not {len(names):,}")
    if descriptions and len(descriptions) != len(names):
        raise UserError("data.descriptions needs one for each of data.classes")
    seen: set[str] = set()
    for number, name in enumerate(names, 1):
        if not is_visible(name):
            raise UserError(f"class {number} of the given classes has no visible name: {name!r}")
        if name.casefold() in seen:
            raise UserError(f"the class {name!r} is given twice")
        seen.add(name.casefold())


def _of_table(table: Table) -> ClassList:
    file, header = table.file, table.header
    used = [only(file, header, table.paths, "label"), *named(header, "", _DESCRIPTIONS)[:1]]
    if unused := [name for at, name in enumerate(header) if name and at not in used]:
        logger.warning(f"{file}: {unused} are not used; only 'label' and 'description' are")
    rows = ([unguard(cells[at]) for at in used] for _, cells in table.rows())
    return [(name, "".join(description)) for name, *description in rows]


def _of_json(text: str, origin: str) -> ClassList:
    try:
        names = json.loads(text, parse_int=str)
    except (ValueError, RecursionError):
        names = None
    if not (isinstance(names, list) and all(isinstance(name, str) for name in names)):
        raise UserError(f'{origin} must be a JSON list of names in double quotes, as ["cat","dog"]')
    return [(name, "") for name in names]
