"""Chooses the column, or the folder column and the file column, that names a table's images."""

import dataclasses
import functools
import re
from collections.abc import Iterator

from adsh_prg.data.labels import columns
from adsh_prg.data.labels.columns import LABEL_NAMES, Columns, named, only
from adsh_prg.data.labels.file_index import without_query
from adsh_prg.data.labels.header import Find, Rows, Table, has_suffix
from adsh_prg.data.settings import flag
from adsh_prg.progress import logger
from adsh_prg.spreadsheet import unguard

_SAMPLED_ROWS, _ROWS_FOR_A_GLANCE = 1000, 20
_NUMBER = re.compile(r"[\d.]+")

PathColumns = tuple[int, ...]  # one column, or those of the folder and of the file


@dataclasses.dataclass(frozen=True)
class _Evidence:
    """The image that each sampled row names without doubt, by the row's position."""

    columns: PathColumns
    images: dict[int, int]
    in_full: dict[int, int]  # with its extension
    by_words: dict[int, int]  # Any count or size may pass for a name that is only a number.

    @property
    def weight(self) -> tuple[int, int]:
        return len(set(self.in_full.values())), len(set(self.by_words.values()))

    @property
    def count(self) -> int:
        return len(set(self.images.values()))


def path_in(cells: list[str], chosen: PathColumns) -> str:
    *folder, name = (unguard(cells[at]) for at in chosen)
    return "/".join([*filter(None, folder), name]) if name else ""


def by_header(table: Table, given: Columns) -> PathColumns:
    if pair := columns.pair(table.header, given.path):
        return pair
    return (only(table.file, table.header, table.paths, "path"),)


def by_evidence(
    table: Table, rows: Rows, given: Columns, find: Find, doubts: list[str]
) -> PathColumns:
    """Those that name the most images in full. A tie goes to the column that is named for paths.

    Where rows may mean photos of another folder, it says so in `doubts`.
    """
    sample = [cells for _, cells in rows[:: 1 + len(rows) // _SAMPLED_ROWS]]
    find = functools.cache(find)
    expected = [_evidence(sample, (at,), find) for at in table.paths]
    labels = named(table.header, given.label, LABEL_NAMES)
    others = [at for at in range(len(table.header)) if at not in (*table.paths, *labels)]
    if len(expected) == 1 and len(expected[0].in_full) == len(sample):
        has_folders = any("/" in cells[table.paths[0]] for cells in sample)
        if has_folders or not others:  # Nothing can do better, and a search would take time.
            return expected[0].columns
    rivals = [_evidence(sample, (at,), find) for at in others]
    strong = [rival for rival in rivals if 2 * len(rival.by_words) >= len(sample)]
    best = max([*expected, *strong], key=lambda evidence: evidence.weight)

    pairs = _pairs(sample, len(table.header), find)
    best_pair = max(pairs, key=lambda pair: (pair.weight, pair.count), default=None)
    if best_pair and _is_better(best_pair, best):
        return best_pair.columns
    # Where two columns name different images equally well, as with masks, only the header can tell.
    for own in expected:
        is_tied = own.weight == best.weight and own.images != best.images
        if is_tied or _disagree(own.in_full, best.in_full):
            return by_header(table, given)

    if not best.images:  # Only numbers fit, which is too little to go by.
        _offer(table, best, [rival for rival in rivals if 2 * rival.count > len(sample)])
    elif len(expected) == 1 and _disagree(expected[0].images, best.images):
        _offer(table, best, expected)
    if best_pair and best_pair.columns[0] not in (*labels, *named(table.header, given.split)):
        doubts += _other_folders(table, sample, best_pair, best)
    return best.columns


def _is_better(pair: _Evidence, single: _Evidence) -> bool:
    if (pair.weight, pair.count) == (single.weight, single.count):
        # A bare name may fit an image at the top as well as the one in the row's folder.
        return _disagree(pair.images, single.images)
    return (pair.weight, pair.count) > (single.weight, single.count)


def _offer(table: Table, chosen: _Evidence, others: list[_Evidence]) -> None:
    for other in others:
        taken, name = table.header[chosen.columns[0]], table.header[other.columns[0]]
        logger.warning(
            f"{table.file}: the paths are taken from column {taken!r}, although {name!r} fits "
            f"other images; to use that, give {_flag_for(name)}"
        )


def _other_folders(
    table: Table, sample: list[list[str]], pair: _Evidence, single: _Evidence
) -> Iterator[str]:
    folder, file = (table.header[at] for at in pair.columns)
    numbers = single.images.keys() - pair.images.keys()
    if elsewhere := {sample[number][pair.columns[0]] for number in numbers}:
        yield (
            f"{table.file}: rows with {min(elsewhere)!r} in column {folder!r} would label images "
            "of their names in other folders; if those are other photos, keep the right rows with "
            f"data.where, or give {_flag_for(f'{folder}/{file}')} and else {_flag_for(file)}"
        )


def _flag_for(column: str) -> str:
    return flag("path_column", column, is_list=False)


def _pairs(sample: list[list[str]], width: int, find: Find) -> list[_Evidence]:
    """A few rows show which are worth a closer look."""
    glance = sample[:: 1 + len(sample) // _ROWS_FOR_A_GLANCE]

    def count_fitting(chosen: PathColumns) -> int:
        paths = {path_in(cells, chosen) for cells in glance if all(cells[at] for at in chosen)}
        return sum(1 for path in paths if find(path))

    def count_extensions(column: int) -> int:
        return sum(has_suffix(cells[column]) for cells in glance)

    fitting = [at for at in range(width) if count_fitting((at,))]
    file = max(fitting, key=lambda at: (count_extensions(at), count_fitting((at,))), default=0)
    folders = [at for at in range(width) if at != file and count_fitting((at, file))]
    return [_evidence(sample, (folder, file), find) for folder in folders]


def _evidence(sample: list[list[str]], chosen: PathColumns, find: Find) -> _Evidence:
    evidence = _Evidence(chosen, {}, {}, {})
    for number, cells in enumerate(sample):
        path = path_in(cells, chosen)
        if path and len(found := find(path)) == 1:
            evidence.images[number] = found[0]
            if has_suffix(without_query(path)):
                evidence.in_full[number] = found[0]
            if not _NUMBER.fullmatch(cells[chosen[-1]]):
                evidence.by_words[number] = found[0]
    return evidence


def _disagree(some: dict[int, int], others: dict[int, int]) -> bool:
    return any(others.get(number, image) != image for number, image in some.items())
