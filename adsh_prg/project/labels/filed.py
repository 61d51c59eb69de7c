"""Keeps each row of a label file with the picture that it first meant."""

from collections.abc import Container, Mapping
from typing import NamedTuple

from adsh_prg.data.labels.own_rows import Standing
from adsh_prg.project.labels.photos import Photos
from adsh_prg.runs.journal.state import PhotoRecord

Row = tuple[str, str]  # a path as the file has it, and its label


class Filed(NamedTuple):
    """By position."""

    labels: dict[int, str]  # from label files and subfolders
    rows: dict[int, Row]  # of those labels that are from label files
    withheld: dict[int, str]  # labels whose row meant another picture than its path holds now
    moved: list[str]  # the paths in rows whose picture was found elsewhere


def filed_labels(
    photos: Photos,
    records: Mapping[int, PhotoRecord],
    all_records: Mapping[int, PhotoRecord],
    held_back: Container[int],
) -> Filed:
    """Lets rows follow their pictures.

    Args:
        records: By the position of their photo.
        held_back: Photos whose path had a person's decision for another picture. Files give them
            no label, since that may be the very one that was corrected.
    """
    at_path = {at: (path, photos.given[at]) for at, path in photos.rows.items()}
    for at, standing in photos.standings.items():
        # A row that only repeats what was decided here must not bring back a withdrawn label.
        record = records.get(at)
        is_known = record and not (record.row or record.is_check or record.suggested_for)
        if standing is Standing.REPEATED and is_known:
            at_path.pop(at, None)
    present = {*at_path.values(), *photos.missing_rows.items()}
    claimed = {tuple(record.row) for record in all_records.values() if record.row}
    rows = {}
    for at, record in records.items():
        is_rewritten = at in at_path and at_path[at] not in claimed
        if is_rewritten:  # Someone has brought the file up to date, which frees the earlier row.
            claimed.discard(tuple(record.row))
        elif tuple(record.row) in present:
            rows[at] = record.row[0], record.row[1]
    rows |= {at: row for at, row in at_path.items() if row not in claimed and at not in rows}

    labels = {at: label for at, label in photos.given.items() if at not in photos.rows}
    labels |= {at: label for at, (_, label) in rows.items()}
    placed = set(rows.values())
    withheld = {at: row[1] for at, row in at_path.items() if at not in rows and row not in placed}
    return Filed(
        {at: label for at, label in labels.items() if at not in held_back},
        {at: row for at, row in rows.items() if at not in held_back},
        withheld,
        sorted({path for path, _ in placed if path in photos.missing_rows}),
    )
