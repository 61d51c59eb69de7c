"""Finds what a person has changed in review.csv, by comparing it with the revision it came from.

Only those changes count, so a copy that was open in a spreadsheet for long loses nothing that was
decided meanwhile. A table that this journal cannot have written is only ever added to it.
"""

import collections
from collections.abc import Callable
from typing import Any, NamedTuple

from adsh_prg.data.folders.problems import listed
from adsh_prg.data.labels.corrections import CHECK_KINDS
from adsh_prg.errors import UserError
from adsh_prg.files import REVIEW_TABLE
from adsh_prg.progress import logger
from adsh_prg.project.labels.draft import Draft
from adsh_prg.project.labels.review_file import ReviewTable, Row, listed_records
from adsh_prg.runs.journal.state import (
    AUTOMATIC,
    EDITED_TABLE,
    NO_LABEL,
    PASSED_OVER_DAMAGE,
    Entry,
    LabelState,
    PhotoRecord,
)

Fields = dict[str, Any]  # of a record
Rows = dict[str, Row | None]  # by path, with None for a deleted row


class PhotosChanged(UserError):
    """An edit cannot be placed until the photos have been read again."""


class _Copy(NamedTuple):
    """What the saved file held before it was edited."""

    state: LabelState  # as of its revision
    records: dict[str, int]  # the number of each row's record then
    rows: Rows


def take_edits(
    draft: Draft,
    saved: ReviewTable,
    is_own_file: bool,
    written_from: Callable[[str | None], LabelState | None],
) -> Entry | None:
    """Records how the table differs from what was written into it.

    Args:
        is_own_file: False for a conflict copy, and for the table of another run folder.
        written_from: Finds the state with a table's mark in another copy's journal.
    """
    state = draft.state
    digests = [entry.edit["digest"] for entry in state.entries if entry.edit]
    if saved.digest in (digests[-1:] if is_own_file else digests):  # It was taken in already.
        return None
    base = _base_of(state, saved)
    if base is None or not is_own_file:
        return _add_rows(draft, saved, base or written_from(saved.mark), is_own_file)
    copy = _copy_before(state, saved, base)
    changed = {path: row for path, row in saved.rows.items() if row != copy.rows.get(path)}
    deleted = _deleted(copy, saved, bool(changed))
    dropped_columns = (
        set() if saved.is_cut_off else {*copy.state.own_columns} - {*saved.own_columns}
    )
    kept_columns = [name for name in state.own_columns if name not in dropped_columns]
    columns = list(dict.fromkeys([*saved.own_columns, *kept_columns]))
    is_stale = copy.state.revision < state.revision and saved.rows != ReviewTable.of(state).rows
    if not (changed or deleted or is_stale or columns != state.own_columns):
        return None

    _withdraw(draft, copy, saved, deleted)
    for path, row in changed.items():
        _apply(draft, copy, path, row)
    rows = dict.fromkeys(deleted) | changed
    draft.entry.edit = {
        "base": saved.mark,
        "columns": columns,
        "rows": rows,
        "digest": saved.digest,
    }
    is_first = state.revision == 0
    return draft.finish(EDITED_TABLE, "" if is_first else _describe(draft, changed, is_stale))


def _base_of(state: LabelState, saved: ReviewTable) -> LabelState | None:
    """The state that the table was written from, or None if this journal never had it."""
    if saved.revision is None:  # A program has written it anew.
        return state
    if saved.mark is not None:
        revision = state.revisions.get(saved.mark)
        return None if revision is None else state.as_of(revision)
    # Without a mark, only its rows can show that it is no other copy's.
    base = state.as_of(saved.revision)
    decided = (path for path, at in listed_records(base).items() if base.photos[at].is_decided)
    is_own = saved.revision <= state.revision and all(path in saved.rows for path in decided)
    return base if is_own else None


def _deleted(copy: _Copy, saved: ReviewTable, has_edits: bool) -> list[str]:
    """The paths of the rows that a person has deleted."""
    if saved.mark is None:  # Nothing says that it ever held them.
        return []
    held = sorted(path for path, row in copy.rows.items() if row)
    missing = [path for path in held if path not in saved.rows]
    is_only_the_end = missing == held[len(held) - len(missing) :]
    if missing and (saved.is_cut_off or (is_only_the_end and not has_edits)):
        logger.warning(
            f"{REVIEW_TABLE} lacked its last {len(missing):,} row(s), as while it is being synced, "
            "so those stay; to take such a label away, empty its cell"
        )
        return []
    return missing


def _add_rows(
    draft: Draft, saved: ReviewTable, base: LabelState | None, is_own_file: bool
) -> Entry | None:
    """Takes what the journal lacks. Where it has another label, that becomes a dispute."""
    state, current = draft.state, draft.current
    # The table may be all that is left of a damaged entry, which may have gone back on a label.
    last_action = state.entries[-1].action if state.entries else ""
    is_ahead = is_own_file and base is None and last_action == PASSED_OVER_DAMAGE
    history = {} if is_ahead else _past_stances(state)
    unedited = ReviewTable.of(base).rows if base else {}
    copy = _Copy(state, listed_records(state), {})
    for path, row in saved.rows.items():
        if row == unedited.get(path):
            continue
        at = current.photos.at_path(path)
        number = copy.records.get(path) if at is None else current.numbers.get(at)
        record = PhotoRecord(path) if number is None else state.photos[number]
        fields = _check_fields(row, record)
        fields["notes"] = {**row.notes, **record.notes}
        stance = _label(draft, copy, path, row), row.is_aside
        known = {(state.successor(record.label), record.is_aside), *history.get(number, ())}
        if (row.label or row.is_aside or (is_ahead and not row.check)) and stance not in known:
            fields |= PhotoRecord(path, label=stance[0], is_aside=row.is_aside).decision
        _set(draft, path, at, number, fields)
    for path in (
        copy.records.keys() - saved.rows.keys() if is_ahead and not saved.is_cut_off else ()
    ):
        draft.set_record(copy.records[path], **PhotoRecord(path).decision)
    if is_own_file and not draft.entry.photos:
        return None
    columns = list(dict.fromkeys([*state.own_columns, *saved.own_columns]))
    draft.entry.edit = {"base": None, "columns": columns, "rows": {}, "digest": saved.digest}
    draft.entry.is_hearsay = True
    description = (
        f"a {REVIEW_TABLE} that this journal did not write has added to "
        f"{len(draft.entry.photos):,} photo(s), and withdrawn nothing"
    )
    return draft.finish(EDITED_TABLE, description if draft.entry.photos else "")


def _past_stances(state: LabelState) -> dict[int | None, set[tuple[int | None, bool]]]:
    """By the number of a record: every label that it ever had, with `is_aside`."""
    found: dict[int | None, set[tuple[int | None, bool]]] = collections.defaultdict(set)
    for entry in state.entries:
        for number, record in entry.photos.items():
            for label, is_aside in [(record.label, record.is_aside), *record.rivals]:
                found[number] |= {(label, is_aside), (state.successor(label), is_aside)}
    return dict(found)


def _copy_before(state: LabelState, saved: ReviewTable, base: LabelState) -> _Copy:
    original: Rows = dict(ReviewTable.of(base).rows)
    earlier: Rows = {}
    for entry in state.entries if saved.mark else ():
        if entry.edit and entry.edit["base"] == saved.mark:
            earlier |= {path: Row(*x) if x else None for path, x in entry.edit["rows"].items()}

    # A spreadsheet saves one copy again and again, with its earlier edits. But two copies may also
    # come from one revision, and neither must take back the other's.
    now = {path: saved.rows.get(path) for path in {*original, *earlier, *saved.rows}}
    differing = {path for path, row in now.items() if row != original.get(path)}
    if any(path in earlier and now[path] == earlier[path] for path in differing):
        rows = original | earlier
    elif differing:
        rows = original
    else:  # The edits were taken back. Added rows stay, in case this is another copy after all.
        rows = {path: earlier.get(path, row) for path, row in original.items()}
    return _Copy(base, listed_records(base), rows)


def _withdraw(draft: Draft, copy: _Copy, saved: ReviewTable, deleted: list[str]) -> None:
    state, current = draft.state, draft.current
    decided_since = {
        number
        for entry in state.entries[copy.state.revision :]
        if entry.action not in AUTOMATIC and (entry.edit or {}).get("base") != copy.state.mark
        for number in entry.photos
    }
    # Where a file was renamed, and its row with it, the photo still has a row.
    paths = current.photos.paths
    still_listed = {number for at, number in current.numbers.items() if paths[at] in saved.rows}
    records = listed_records(state) | copy.records
    for number in {records[path] for path in deleted if path in records}:
        if number not in decided_since and number not in still_listed:
            draft.set_record(number, **PhotoRecord("").decision)


def _apply(draft: Draft, copy: _Copy, path: str, row: Row) -> None:
    """A row means the picture that its path holds now, or else the one that it held."""
    photos, number = draft.current.photos, copy.records.get(path)
    at = photos.at_path(path)
    if at is not None and photos.is_replaced(at):
        raise PhotosChanged(f"{REVIEW_TABLE} and {path} have both changed, and are read again")
    is_same_picture = at is None or number is None or draft.current.numbers.get(at) == number
    old = copy.rows.get(path) if is_same_picture else None
    if at is None and number is None:
        number = listed_records(draft.state).get(path)
    own = draft.current.numbers.get(at) if at is not None else number
    record = PhotoRecord(path) if own is None else draft.state.photos[own]
    fields = _changed_fields(draft, copy, path, old, row) | _check_fields(row, record)
    _set(draft, path, at, number, fields)


def _set(draft: Draft, path: str, at: int | None, number: int | None, fields: Fields) -> None:
    """`at` is the photo with that path. Without one, `number` is any record that it had."""
    if at is not None:
        draft.set_photo(at, **fields)
    elif number is not None:
        draft.set_record(number, **fields)
    elif PhotoRecord(path, **fields) != PhotoRecord(path):
        draft.add_record(PhotoRecord(path, **fields))


def _check_fields(row: Row, record: PhotoRecord) -> Fields:
    """A table can make a photo a check, and never the reverse."""
    if not row.check or record.is_check:
        return {}
    return {"is_check": True, "brought": list(CHECK_KINDS[row.check])}


def _changed_fields(draft: Draft, copy: _Copy, path: str, old: Row | None, new: Row) -> Fields:
    fields: Fields = {}
    if old is None and new.check and not (new.label or new.is_aside):  # It only marks a check.
        old = Row("", False, {})
    if old is None or new.is_aside != old.is_aside:
        fields["is_aside"] = new.is_aside
    if new.notes != (old.notes if old else {}):
        fields["notes"] = new.notes
    if old is None or new.label != old.label:
        fields |= {"label": _label(draft, copy, path, new), "is_confirmed": False, "stands_for": ""}
    if fields.keys() - {"notes"}:  # which settles any dispute
        fields["rivals"] = ()
    return fields


def _label(draft: Draft, copy: _Copy, path: str, row: Row) -> int | None:
    if not row.label:
        return None if row.is_aside else NO_LABEL
    # In the copy, a name means the class that had it then.
    for number, record in copy.state.classes.items():
        if record.exists and record.name == row.label and draft.state.name_of(number):
            return number
    if draft.find_class(row.label) is None:
        draft.require_open_classes(row.label, f"{REVIEW_TABLE}, the row of {path}: ")
    return draft.find_or_add_class(row.label)


def _describe(draft: Draft, changed_rows: dict[str, Row], is_stale: bool) -> str:
    state, changed, withdrawn, remarks = draft.state, 0, [], []
    for number, after in draft.entry.photos.items():
        before = state.photos.get(number, PhotoRecord(after.path))
        if after.decision != before.decision:
            changed += 1
        if after.label != before.label and (name := state.name_of(before.label)):
            withdrawn.append(f"{before.path}: {name}")
        if before.is_aside and not after.is_aside:
            withdrawn.append(f"{before.path}: set aside")
    if withdrawn:
        remarks.append(listed("It withdrew", sorted(withdrawn)))
    for typed in sorted({row.label for row in changed_rows.values()}):
        name = state.name_of(draft.find_class(typed))
        if name not in ("", typed):
            remarks.append(f"{typed!r} counts as {name!r}; a class is renamed in the page.")
    if is_stale:
        remarks.append("It was an older copy. What was decided since it was opened is kept.")
    if not (changed or remarks):
        return ""
    return "\n".join([f"an edit of {REVIEW_TABLE} changed {changed:,} photo(s)", *remarks])
