"""Refuses an action whose photos or classes are no longer as the page showed them."""

from collections.abc import Mapping
from typing import NamedTuple

from adsh_prg.errors import UserError
from adsh_prg.project.labels.decisions import Change
from adsh_prg.project.labels.draft import Draft
from adsh_prg.project.labels.undo import ChangedSince


class ShownPhoto(NamedTuple):
    label: int | None  # the number of its class
    is_aside: bool


def require_photos(draft: Draft, shown: Mapping[int, ShownPhoto]) -> None:
    """By position."""
    current = draft.current

    def now(at: int) -> ShownPhoto:
        return ShownPhoto(
            current.class_numbers.get(current.labels.get(at, "")), at in current.aside
        )

    changed = [
        at
        for at, (label, is_aside) in shown.items()
        if now(at) != (draft.state.successor(label), is_aside) and at not in current.photos.test
    ]
    if changed:
        first, label = changed[0], current.labels.get(changed[0])
        state = f"is labelled “{label}”" if label else "has no label"
        more = f", and {len(changed) - 1:,} more have changed" if len(changed) > 1 else ""
        raise ChangedSince(
            f"{current.photos.paths[first]} {'is set aside' if first in current.aside else state} "
            f"by now{more}. That was done elsewhere."
        )


def require_classes(draft: Draft, changes: Mapping[int, Change]) -> None:
    for label, _, is_new, number in set(changes.values()):
        if number is not None and number not in draft.current.classes:
            target = draft.state.name_of(number)
            fate = f"merged into “{target}”" if target else "deleted"
            raise ChangedSince(f"The class “{label}” has been {fate} elsewhere.")
        is_unknown = label and is_new and draft.class_called(label) is None
        if is_unknown and draft.current.photos.named_classes:
            raise ChangedSince(f"“{label}” is none of your classes, and would become a new one.")


def despite_deletion(draft: Draft, change: Change) -> Change:
    """For someone who has been asked: a class that is deleted is made again."""
    if change.class_number is None or draft.state.successor(change.class_number) is not None:
        return change
    return change._replace(class_number=None, is_new_class=True)


def present_name(draft: Draft, name: str, number: int | None) -> str:
    """Of the class that the page showed under that name."""
    if number is None:
        return name
    if number not in draft.current.classes:
        raise UserError(f"The class “{name}” has been merged or deleted elsewhere.")
    return draft.current.classes[number].name


def require_label_count(draft: Draft, name: str, count: int | None) -> None:
    now = list(draft.current.labels.values()).count(name)
    if count not in (None, now):
        raise ChangedSince(f"The class “{name}” has {now:,} label(s) by now.")
