"""What the journal learns by itself from the photos and the label files."""

from collections.abc import Iterable

from adsh_prg.data.labels.own_rows import Standing
from adsh_prg.files import REVIEW_TABLE
from adsh_prg.progress import logger
from adsh_prg.project.labels.draft import Draft
from adsh_prg.runs.formats.entries import PHOTO_PARTS
from adsh_prg.runs.journal.state import FOLLOWED_PHOTOS, FOUND_CLASSES, Entry, PhotoRecord


def find_classes(draft: Draft, further: Iterable[str] = ()) -> Entry | None:
    """Gives a number and a key to each class of the label files, and to the `further` ones."""
    for name in sorted({*draft.current.labels.values(), *draft.current.named_classes, *further}):
        draft.find_or_add_class(name)
    names = ", ".join(record.name for record in draft.entry.classes.values())
    description = f"there are further classes, from label files, subfolders or --classes: {names}"
    return draft.finish(FOUND_CLASSES, description if draft.state.classes else "")


def follow_photos(draft: Draft) -> Entry | None:
    """Records where each picture is now, and which picture each row of a label file means."""
    current, photos, moved = draft.current, draft.current.photos, 0
    for at, number in current.numbers.items():
        record = draft.state.photos[number]
        has_label = record.is_decided or at in current.filed.rows
        if has_label and photos.at_path(record.path) != at:
            moved += 1
        draft.set_record(number, **photos.place(at), is_held_back=False)
        if record.stands_for and current.given.get(at, record.stands_for) != record.stands_for:
            draft.set_record(number, label=None, stands_for="")  # The label file has moved on.
    for number, record in current.unmatched.items():
        if photos.at_path(record.path) is not None:
            draft.set_record(number, is_held_back=True)
    for at, row in current.filed.rows.items():
        earlier = current.records.get(at)
        # An edit in a table of `labels` corrects the journal too, but only when it is first read.
        if photos.standings.get(at) is Standing.EDITED and earlier and tuple(earlier.row) != row:
            draft.set_photo(at, **PhotoRecord("").decision)
        if photos.is_readable[at]:
            draft.set_photo(at, row=list(row))
    _keep_checks(draft)
    description = (
        f"{moved:,} label(s) of {REVIEW_TABLE} or of label files have followed their photos"
    )
    if moved:
        logger.warning(description)
    return draft.finish(FOLLOWED_PHOTOS, description if moved else "")


def _keep_checks(draft: Draft) -> None:
    """A check must never train: not once its picture is edited, nor where only a table marks it."""
    current, photos = draft.current, draft.current.photos

    def is_known(at: int) -> bool:
        record = current.records.get(at)
        return record is not None and (record.is_check or record.is_decided)

    for record in current.missed:
        for at in photos.with_stem(record.path) if record.is_check else ():
            if not is_known(at):
                draft.set_photo(
                    at, **{name: getattr(record, name) for name in PHOTO_PARTS["check"]}
                )
    for at, check in photos.given_checks.items():
        if not (at in current.records and current.records[at].is_check):
            draft.set_photo(at, is_check=True, brought=list(check))
