"""Keeps the tables that Python gives a project as label files in its run folder."""

import csv
import hashlib
import json
from collections.abc import Sequence
from pathlib import Path

from adsh_prg.runs.ownership import require_free_for_run
from adsh_prg.spreadsheet import Table, unguard, write_table

_PREFIX = "given_labels_"


def keep_table(folder: Path, table: Table, earlier_files: Sequence[str]) -> list[str]:
    """Returns the project's label files, with one for this table as the last.

    Nobody edits such a file, so where an earlier table has the same path, its row gives way.
    """
    require_free_for_run(folder)
    folder.mkdir(parents=True, exist_ok=True)
    paths, files = set(table.get("path", ())), []
    for file in map(Path, earlier_files):
        if not (file.name.startswith(_PREFIX) and file.is_file()):
            files.append(str(file))
        elif remaining := _without(file, paths):
            files.append(_written(folder, remaining))
    return [*files, _written(folder, table)]


def _without(file: Path, paths: set[object]) -> Table:
    """Its other rows, or nothing if there are none."""
    with open(file, encoding="utf-8-sig", errors="surrogateescape", newline="") as opened:
        rows = [row for row in csv.DictReader(opened) if unguard(row.get("path", "")) not in paths]
    return {name: [unguard(row[name]) for row in rows] for name in (rows[0] if rows else ())}


def _written(folder: Path, table: Table) -> str:
    """Under a name that no other table has."""
    digest = hashlib.sha256(json.dumps(table).encode()).hexdigest()[:12]
    file = folder / f"{_PREFIX}{digest}.csv"
    if not file.exists():
        write_table(file, table)
    return str(file)
