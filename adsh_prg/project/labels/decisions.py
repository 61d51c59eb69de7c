"""What a person can decide. Each function turns a draft into the entry that records it."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from adsh_prg.errors import UserError
from adsh_prg.project.labels.draft import Draft
from adsh_prg.runs.journal.class_names import folded, tidied
from adsh_prg.runs.journal.state import LABELLED, NO_LABEL, Entry, PhotoRecord

_UNCONFIRMED: dict[str, Any] = {"is_confirmed": False, "stands_for": "", "rivals": ()}


class Change(NamedTuple):
    """None leaves a part as it is."""

    label: str | None = None  # An empty one takes the label away.
    set_aside: bool | None = None
    is_new_class: bool = False  # even if that was once the name of another
    class_number: int | None = None  # It decides, in case the class was renamed meanwhile.


def label_photos(draft: Draft, changes: Mapping[int, Change]) -> Entry | None:
    """By position. To give a photo the label that it has is to confirm it."""
    photos, labelled = draft.current.photos, dict[str, int]()
    for at, change in changes.items():
        if at in photos.test:
            raise UserError(f"{photos.paths[at]} is a test image, and keeps the label that it has")
        first = labelled.setdefault(photos.pixels[at], at) if change.label else at
        if folded(changes[first].label or "") != folded(change.label or ""):
            twins = f"{photos.paths[first]} and {photos.paths[at]}"
            raise UserError(f"{twins} are the same picture, and cannot have different labels")
        _change_photo(draft, at, change)
    return draft.finish(LABELLED, _describe(draft, changes))


def add_class(draft: Draft, name: str) -> Entry | None:
    _new_class(draft, name)
    return draft.finish("add class", f"add the class '{tidied(name)}'")


def rename_class(draft: Draft, old: str, new: str) -> Entry | None:
    number, new = _existing(draft, old), tidied(new)
    if draft.class_called(new) not in (None, number):
        raise UserError(f"there is a class {new!r} already; merge the two instead")
    record = draft.classes[number]
    if new == record.name:  # which settles a dispute
        if record.rivals:
            draft.set_class(number, record._replace(rivals=()))
        return draft.finish("rename class", f"keep the class '{new}'")
    _require_unused_by_test(draft, new, number)
    _relabel_from_files(draft, record.name, number)
    former_names = (*record.former_names, record.name)
    draft.set_class(number, record._replace(name=new, former_names=former_names, rivals=()))
    return draft.finish("rename class", f"rename '{record.name}' to '{new}'")


def merge_class(draft: Draft, name: str, into: str) -> Entry | None:
    number, target = _existing(draft, name), _existing(draft, into)
    if number == target:
        raise UserError("choose another class to merge it into")
    record, kept = draft.classes[number], draft.classes[target]
    _relabel_from_files(draft, record.name, number)
    draft.set_class(number, record._replace(merged_into=target, rivals=()))
    former_names = (*kept.former_names, *record.former_names, record.name)
    draft.set_class(target, kept._replace(former_names=former_names))
    return draft.finish("merge classes", f"merge '{record.name}' into '{kept.name}'")


def delete_class(draft: Draft, name: str) -> Entry | None:
    """Its photos lose their labels."""
    number, current = _existing(draft, name), draft.current
    record = draft.classes[number]
    if any(current.renames.get(text) == record.name for text in current.photos.test.values()):
        raise UserError(f"{record.name!r} has test images; merge it, or take those away first")
    _relabel_from_files(draft, record.name, NO_LABEL)
    for at, label in current.labels.items():
        if label == record.name and at in current.reviewed:
            draft.set_photo(
                at, **_label_fields(draft, at, Change("")), is_aside=at in current.aside
            )
    draft.set_class(number, record._replace(is_deleted=True, rivals=()))
    return draft.finish("delete class", f"delete the class '{record.name}'")


def _change_photo(draft: Draft, at: int, change: Change) -> None:
    current, photos = draft.current, draft.current.photos
    _gather_records(draft, at)
    is_unsettled = at in current.disputes or (at in current.held_back and not change.set_aside)
    if is_unsettled and change.label is None:  # To set it aside or bring it back settles it too.
        change = change._replace(label="")
    was_aside, old_label = at in current.aside, current.labels.get(at, "")
    is_aside = was_aside if change.set_aside is None else change.set_aside
    if change.label is not None:
        # Identical pictures with different labels would all lose them.
        for each in {at, *(copy for copy in photos.copies_of(at) if copy in current.labels)}:
            fields = _label_fields(draft, each, change)
            draft.set_photo(each, **fields, is_aside=each in current.aside)
    elif at in photos.given_aside:  # Only a label of its own overrules data.corrections.
        draft.set_photo(at, **_label_fields(draft, at, Change(old_label)))
    draft.set_photo(at, is_aside=is_aside)


def _gather_records(draft: Draft, at: int) -> None:
    """Where a picture has several records, one takes over all that they say."""
    for number in draft.current.further.get(at, ()):
        draft.set_photo(at, **draft.current.records[at].decision)
        draft.set_record(number, **PhotoRecord("").decision)


def _label_fields(draft: Draft, at: int, change: Change) -> dict[str, Any]:
    photos = draft.current.photos
    if not change.label:
        # A needless NO_LABEL would cancel a label that a file gives later.
        is_given = at in photos.given or at in photos.given_aside
        is_given = is_given or at in draft.current.given or at in draft.current.held_back
        return _UNCONFIRMED | {"label": NO_LABEL if is_given else None}
    number = None if change.is_new_class else draft.find_class(change.label)
    if change.class_number is not None:
        number = draft.state.successor(change.class_number)
        if number is None:
            raise UserError(f"the class {change.label!r} has been deleted")
    if number is None:
        if not change.is_new_class:
            draft.require_open_classes(change.label)
        number = _new_class(draft, change.label)
    is_same = draft.classes[number].name == draft.current.labels.get(at)
    return _UNCONFIRMED | {"label": number, "is_confirmed": is_same}


def _new_class(draft: Draft, name: str) -> int:
    """Or the one that is called so already."""
    name = tidied(name)
    if (number := draft.class_called(name)) is not None:
        return number
    _require_unused_by_test(draft, name, None)
    return draft.add_class(name)


def _existing(draft: Draft, name: str) -> int:
    if (number := draft.find_class(name)) is None:
        raise UserError(f"there is no class {name!r}")
    return number


def _require_unused_by_test(draft: Draft, name: str, number: int | None) -> None:
    owner, test_names = draft.find_class(name), set(draft.current.photos.test.values())
    if owner is not None and owner != number and folded(name) in map(folded, test_names):
        raise UserError(f"the test images call {draft.classes[owner].name!r} {name!r} still")


def _relabel_from_files(draft: Draft, name: str, number: int) -> None:
    """So that review.csv shows the change, and the old name is free for another class."""
    current = draft.current
    for at, label in current.labels.items():
        if label == name and at not in current.reviewed:
            text = current.given[at]
            draft.set_photo(at, label=number, stands_for=text, is_aside=at in current.aside)


def _describe(draft: Draft, changes: Mapping[int, Change]) -> str:
    paths, kinds = draft.current.photos.paths, set(changes.values())
    subject = paths[next(iter(changes))] if len(changes) == 1 else f"{len(changes):,} photos"
    if len(kinds) != 1:
        return f"label {subject}"
    (change,) = kinds
    if change.set_aside:
        return f"set {subject} aside"
    if change.label is None:
        return f"bring {subject} back"
    return f"label {subject} '{change.label}'" if change.label else f"unlabel {subject}"
