"""Takes an entry back, by a further entry that restores what it changed."""

from adsh_prg.errors import UserError
from adsh_prg.project.labels.draft import Draft
from adsh_prg.runs.journal.state import (
    AUTOMATIC,
    UNDONE,
    Entry,
    LabelState,
    PhotoRecord,
)

_MOST_NAMED = 3


class ChangedSince(UserError):
    """The undo would also take back a later decision."""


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
    state = draft.state
    entry = next((entry for entry in undoable(state) if entry.revision == revision), None)
    if entry is None:  # Another tab has undone it.
        return None
    before, summary = state.as_of(revision - 1), entry.description.partition("\n")[0]
    if not despite_later and (changed := _changed_since(state, before, entry)):
        more = f" and {len(changed) - _MOST_NAMED:,} more" if len(changed) > _MOST_NAMED else ""
        raise ChangedSince(
            f"To undo “{summary}” would also take back what was done since, elsewhere, to "
            f"{', '.join(changed[:_MOST_NAMED])}{more}."
        )
    for number, record in entry.photos.items():
        draft.set_record(number, **before.photos.get(number, PhotoRecord(record.path)).decision)
    for number in entry.classes:
        _restore_class(draft, before, number)
    draft.entry.undoes = revision
    return draft.finish(UNDONE, f"undo: {summary}")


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
