"""The file in `split.labeled`, which lists the labelled examples by name or by index."""

from pathlib import Path

import numpy as np

from adsh_prg.data.dataset import UNLABELED, Dataset
from adsh_prg.data.labels.columns import Columns
from adsh_prg.data.labels.file_index import FileIndex
from adsh_prg.data.labels.header import find_table
from adsh_prg.data.labels.tables import readings
from adsh_prg.errors import UserError
from adsh_prg.spreadsheet import unguard

Entry = tuple[str, int]  # where the file has it, and its row in the training set


def listed_rows(file: Path, dataset: Dataset) -> np.ndarray:
    """Sorted. Each has a label in the data, and each class has one among them."""
    if not file.is_file():
        raise UserError(f"split.labeled {file} does not exist")
    labels = dataset.train.labels
    entries = (
        _of_array(file, len(labels)) if file.suffix.lower() == ".npy" else _of_text(file, dataset)
    )
    for place, row in entries:
        if not 0 <= row < len(labels):
            raise UserError(f"{place} is {row}, and the indices run from 0 to {len(labels) - 1:,}")
        if labels[row] == UNLABELED:
            raise UserError(f"{place} names an example that has no label in the data")
    rows = np.unique(np.array([row for _, row in entries], int))
    if len(lacking := np.setdiff1d(labels[labels != UNLABELED], labels[rows])):
        raise UserError(f"{file} lists no example of the class {dataset.class_names[lacking[0]]!r}")
    return rows


def as_listed(dataset: Dataset, rows: np.ndarray) -> list[str]:
    names = dataset.train.names
    return [names[row] if names else str(row) for row in rows]


def _of_array(file: Path, count: int) -> list[Entry]:
    try:
        array = np.asarray(np.lib.format.open_memmap(file, "r"))
    except ValueError as error:
        raise UserError(f"{file} is not a plain .npy array ({error})") from error
    if array.dtype == bool and array.shape == (count,):
        array = np.flatnonzero(array)
    if array.dtype.kind not in "iuf" or array.size > count or (array % 1).any():
        raise UserError(
            f"{file} must hold up to {count:,} whole numbers, not {array.size:,} of {array.dtype}"
        )
    return [(f"{file}[{at}]", int(row)) for at, row in enumerate(array.ravel())]


def _of_text(file: Path, dataset: Dataset) -> list[Entry]:
    lines = [" ".join(cells).split() for cells in readings(file)[0].rows()]
    numbered = [(f"{file} row {at}", word) for at, words in enumerate(lines, 1) for word in words]
    has_header = len(lines) > 1 and len(lines[0]) == 1 and lines[0][0].isidentifier()
    indices = [(place, _as_index(word)) for place, word in numbered[has_header:]]
    names = dataset.train.names
    index = FileIndex(file.parent, names or ())
    if indices and all(row is not None for _, row in indices):
        if sum(map(bool, lines)) > 1 and max(map(len, lines)) == 2:
            raise UserError(f"{file} has two columns; keep only the indices")
        by_name = [index.find(word, file) for _, word in numbered[has_header:]]
        if all(by_name) and by_name != [[row] for _, row in indices]:
            raise UserError(
                f"{file} may hold indices or the images' names; add the names' extensions, or "
                "save the indices as an .npy"
            )
        return [(place, row or 0) for place, row in indices]
    if not names:
        place = next((place for place, row in indices if row is None), file)
        raise UserError(f"{place} holds no index, and the examples of this source have no names")

    table, entries = find_table(file, Columns(), lambda path: index.find(path, file)), []
    for place, cells in table.rows():
        if len(found := index.find(path := unguard(cells[table.paths[0]]), file)) != 1:
            problem = "fits several" if found else "is none"
            raise UserError(f"{place}: {path!r} {problem} of the training images")
        entries.append((place, found[0]))
    return entries


def _as_index(word: str) -> int | None:
    """NumPy writes one as 1.2e+01 by default."""
    try:
        number = float(word.strip("[]"))
    except ValueError:
        return None
    return int(number) if number.is_integer() else None
