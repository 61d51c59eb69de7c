"""Finds what a person has changed in review.csv, by comparing it with the revision it came from.

Only those changes count, so a copy that was open in a spreadsheet for long loses nothing that was
decided meanwhile.
"""

import hashlib
import json
from typing import Any

from adsh_prg.data.folders.problems import listed
from adsh_prg.files import REVIEW_TABLE
from adsh_prg.project.labels.draft import Draft
from adsh_prg.project.labels.review_file import ReviewTable, Row, listed_records
from adsh_prg.project.labels.state import (
    EDITED_TABLE,
    FOLLOWED_PHOTOS,
    NO_LABEL,
    Entry,
    LabelState,
    PhotoRecord,
)


def take_edits(draft: Draft, saved: ReviewTable) -> Entry | None:
    state = draft.state
    digest = hashlib.sha256(json.dumps(saved).encode()).hexdigest()
    earlier = [entry.edit for entry in state.entries if entry.edit]
    if earlier and earlier[-1]["digest"] == digest:  # It could not be replaced since.
        return None
    base = state.as_of(_base_revision(state, saved))
    numbers, original = listed_records(base), ReviewTable.of(base)
    # A spreadsheet saves the same copy again and again, with all its earlier edits.
    known: dict[str, Row | None] = {**original.rows, **_earlier_edits(earlier, saved.revision)}
    edits: dict[str, Row | None] = {
        path: row for path, row in saved.rows.items() if row != known.get(path)
    }
    edits |= {path: None for path in original.rows if path not in saved.rows and known[path]}
    dropped = set(base.own_columns) - set(saved.own_columns)
    columns = [*saved.own_columns, *(x for x in state.own_columns if x not in dropped)]
    columns = list(dict.fromkeys(columns))
    if not edits and columns == state.own_columns:
        return None

    decided_since = {
        number
        for entry in state.entries[base.revision :]
        if entry.action != FOLLOWED_PHOTOS
        and not (entry.edit and entry.edit["base"] == base.revision)
        for number in entry.photos
    }
    for path, row in edits.items():
        number = numbers.get(path)
        if row is None:
            if number not in decided_since:  # That decision was never in the copy.
                draft.set_record(numbers[path], **PhotoRecord(path).decision)
            continue
        fields = _changed_fields(draft, base, known.get(path), row)
        if number is not None:
            draft.set_record(number, **fields)
        elif (at := draft.current.photos.at_path(path)) is not None:
            draft.set_photo(at, **fields)
        elif (number := listed_records(state).get(path)) is not None:
            draft.set_record(number, **fields)
        else:
            draft.add_record(PhotoRecord(path, **fields))
    draft.entry.edit = {"base": saved.revision, "columns": columns, "rows": edits, "digest": digest}
    return draft.finish(EDITED_TABLE, _describe(draft) if state.revision else "")


def _base_revision(state: LabelState, saved: ReviewTable) -> int:
    if saved.revision is None:  # A program has written it anew, and means the whole table.
        return state.revision
    return saved.revision if saved.revision <= state.revision else 0


def _earlier_edits(edits: list[dict[str, Any]], revision: int | None) -> dict[str, Row | None]:
    found: dict[str, Row | None] = {}
    for edit in edits:
        if revision is not None and edit["base"] == revision:
            found |= {path: Row(*row) if row else None for path, row in edit["rows"].items()}
    return found


def _changed_fields(draft: Draft, base: LabelState, old: Row | None, new: Row) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    if old is None or new.is_aside != old.is_aside:
        fields["is_aside"] = new.is_aside
    if new.notes != (old.notes if old else {}):
        fields["notes"] = new.notes
    if old is None or new.label != old.label:
        fields |= {"label": _label(draft, base, new), "is_confirmed": False}
    return fields


def _label(draft: Draft, base: LabelState, row: Row) -> int | None:
    if not row.label:
        return None if row.is_aside else NO_LABEL
    # In the copy, a name means the class that had it then.
    for number, record in base.classes.items():
        if record.exists and record.name == row.label and draft.state.name_of(number):
            return number
    present = draft.class_called(row.label)
    return draft.add_class(row.label) if present is None else present


def _describe(draft: Draft) -> str:
    state, changed, withdrawn = draft.state, 0, []
    for number, after in draft.entry.photos.items():
        before = state.photos.get(number, PhotoRecord(after.path))
        if after.decision != before.decision:
            changed += 1
        if after.label != before.label and (name := state.name_of(before.label)):
            withdrawn.append(f"{before.path}: {name}")
        if before.is_aside and not after.is_aside:
            withdrawn.append(f"{before.path}: set aside")
    if not changed:
        return ""
    summary = f"an edit of {REVIEW_TABLE} changed {changed:,} photo(s)"
    return "\n".join([summary, listed("It withdrew", withdrawn)]) if withdrawn else summary
