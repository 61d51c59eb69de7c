"""Writes the table of `labels` or of `suggest`, as it is or for a labelling tool."""

from collections.abc import Sequence
from pathlib import Path

from adsh_prg import spreadsheet
from adsh_prg.data.labels.corrections import IS_CHECK
from adsh_prg.data.labels.own_rows import CHECK, CONFIDENCE, PREDICTED, SET_ASIDE, SOURCE
from adsh_prg.data.labels.tools import TOOLS
from adsh_prg.data.labels.tools.protocol import Handover, Item
from adsh_prg.errors import UserError
from adsh_prg.files import check_output, replacing
from adsh_prg.progress import logger
from adsh_prg.runs.record import Record
from adsh_prg.spreadsheet import Table


def checked_output(path: str, overwrite: bool, tool: str | None) -> Path:
    return check_output(path, overwrite, TOOLS[tool].SUFFIXES if tool else spreadsheet.SUFFIXES)


def write_for_tool(
    tool: str, output: Path, overwrite: bool, table: Table, record: Record, classes: Sequence[str]
) -> None:
    """Photos that are set aside are left out."""
    items = [_item(dict(zip(table, row, strict=True))) for row in zip(*table.values(), strict=True)]
    items = [item for item in items if item.source != SET_ASIDE]
    if not (photos := record.inputs.data.photo_folder).is_dir():
        raise UserError(f"--format needs a folder of photos, and {photos} is none")
    names = {*classes, *(item.label for item in items), *(item.guess for item in items)} - {""}
    files = TOOLS[tool].write(Handover(items, sorted(names), photos.name), output)
    for path in files.keys() - {output}:
        logger.info(f"The guesses go into {check_output(path, overwrite, [path.suffix])}")
    for path, text in files.items():
        with replacing(path) as file:
            file.write(text.encode(errors="backslashreplace"))


def _item(row: dict) -> Item:
    """An empty cell may be None or NaN."""
    label, guess, source = (
        row[name] if isinstance(row.get(name), str) else "" for name in ("label", "guess", SOURCE)
    )
    if source == PREDICTED:
        label, guess = "", label
    confidence = round(float(row[CONFIDENCE]), 6) if guess else None
    return Item(row["path"], label, guess, confidence, CHECK if IS_CHECK in row else source)
