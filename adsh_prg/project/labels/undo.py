"""Takes an entry back, by a further entry that restores what it changed."""

from adsh_prg.errors import UserError
from adsh_prg.project.labels.draft import Draft
from adsh_prg.runs.journal.state import (
    AUTOMATIC,
    REDONE,
    UNDONE,
    Entry,
    LabelState,
    PhotoRecord,
)

_MOST_NAMED = 3
_UNDO = "undo: "


class ChangedSince(UserError):
    """The step rests on what someone saw earlier, and so needs their word again."""


def undoable(state: LabelState) -> list[Entry]:
    """Oldest first."""
    undone = {entry.undoes for entry in state.entries}
    final = (*AUTOMATIC, UNDONE)
    return [
        entry
        for entry in state.entries
        if entry.action not in final
        and entry.revision not in undone
        and entry.description
        and (entry.photos or entry.classes)
    ]


def undo(draft: Draft, revision: int, despite_later: bool = False) -> Entry | None:
    entry = next((entry for entry in undoable(draft.state) if entry.revision == revision), None)
    if entry is None:  # Another tab has undone it.
        return None
    summary = entry.description.partition("\n")[0]
    _take_back(draft, entry, None if despite_later else f"undo “{summary}”")
    return draft.finish(UNDONE, f"{_UNDO}{summary}")


def redo(draft: Draft, revision: int, despite_later: bool = False) -> Entry | None:
    """Takes back the undo of that revision. The new entry can be undone in turn."""
    entries = draft.state.entries
    entry = next((x for x in entries if x.revision == revision and x.action == UNDONE), None)
    if entry is None or any(later.undoes == revision for later in entries):
        return None
    summary = entry.description.removeprefix(_UNDO)
    _take_back(draft, entry, None if despite_later else f"redo “{summary}”")
    return draft.finish(REDONE, summary)


def first_step(state: LabelState, entry: Entry) -> Entry:
    """The one that this undoes or does again, however often."""
    while entry.undoes:
        entry = state.entries[entry.undoes - 1]
    return entry


def _take_back(draft: Draft, entry: Entry, careful_step: str | None) -> None:
    """With a `careful_step`, which is in words, it refuses to take later decisions along."""
    before = draft.state.as_of(entry.revision - 1)
    if careful_step and (changed := _changed_since(draft.state, before, entry)):
        more = f" and {len(changed) - _MOST_NAMED:,} more" if len(changed) > _MOST_NAMED else ""
        raise ChangedSince(
            f"To {careful_step} would also take back what was done since, elsewhere, to "
            f"{', '.join(changed[:_MOST_NAMED])}{more}."
        )
    for number, record in entry.photos.items():
        draft.set_record(number, **before.photos.get(number, PhotoRecord(record.path)).decision)
    for number in entry.classes:
        _restore_class(draft, before, number)
    draft.entry.undoes = entry.revision


def _restore_class(draft: Draft, before: LabelState, number: int) -> None:
    now = draft.classes[number]
    if number not in before.classes:
        for photo, labelled in draft.state.photos.items():
            if labelled.label == number and photo not in draft.entry.photos:
                draft.set_record(photo, label=None, is_confirmed=False)
        draft.set_class(number, now._replace(is_deleted=True, merged_into=None))
        return
    record = before.classes[number]
    if draft.class_called(record.name) not in (None, number):
        raise UserError(f"another class is called {record.name!r} by now; rename that one first")
    draft.set_class(
        number, record._replace(key=now.key if now.exists else draft.free_key(record.key))
    )


def _changed_since(state: LabelState, before: LabelState, entry: Entry) -> list[str]:
    """The photos and classes whose later decisions would go too."""
    added = entry.classes.keys() - before.classes.keys()
    photos = [
        now.path
        for number, now in state.photos.items()
        if (number in entry.photos and now.decision != entry.photos[number].decision)
        or (number not in entry.photos and state.successor(now.label) in added)
    ]
    classes = [
        f"the class {then.name!r}"
        for number, then in entry.classes.items()
        if state.classes[number]._replace(key=then.key) != then
    ]
    return photos + classes
