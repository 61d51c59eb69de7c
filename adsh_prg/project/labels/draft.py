"""An entry while it is being put together."""

import difflib
from typing import Any

from adsh_prg.data.dataset import MAX_CLASSES
from adsh_prg.errors import UserError
from adsh_prg.project.labels.current import CurrentLabels
from adsh_prg.runs.journal.class_names import folded
from adsh_prg.runs.journal.state import (
    ClassRecord,
    Entry,
    LabelState,
    PhotoRecord,
    numbers_by_name,
)

_KEYS = range(1, 10)


class Draft:
    def __init__(self, state: LabelState, current: CurrentLabels) -> None:
        self.state, self.current, self.entry = state, current, Entry(action="")
        self.classes = dict(state.classes)  # with the changes so far
        self._by_name = numbers_by_name(self.classes)
        self._numbers, self._next_photo = dict(current.numbers), len(state.photos)

    def find_class(self, name: str) -> int | None:
        """By its name or by a former one, in any case and spacing."""
        return self._by_name.get(folded(name))

    def class_called(self, name: str) -> int | None:
        """As `find_class`, by present names alone."""
        number = self.find_class(name)
        is_present = number is not None and folded(self.classes[number].name) == folded(name)
        return number if is_present else None

    def find_or_add_class(self, name: str) -> int:
        number = self.find_class(name)
        return self.add_class(name) if number is None else number

    def require_open_classes(self, name: str, place: str = "") -> None:
        """Where the classes were named in advance, an unknown name is most likely a slip."""
        if not self.current.photos.named_classes:
            return
        names = sorted(record.name for record in self.classes.values() if record.exists)
        close = difflib.get_close_matches(name, names, n=1)
        advice = f"did you mean {close[0]!r}?" if close else "add it there, or in the page"
        raise UserError(f"{place}the label {name!r} is not among --classes; {advice}")

    def add_class(self, name: str) -> int:
        if len(self._by_name) >= MAX_CLASSES:
            raise UserError(f"there can be at most {MAX_CLASSES:,} classes")
        number = len(self.classes)
        self.classes[number] = self.entry.classes[number] = ClassRecord(name, self.free_key())
        self._by_name[folded(name)] = number
        return number

    def set_class(self, number: int, record: ClassRecord) -> None:
        self.classes[number] = self.entry.classes[number] = record
        self._by_name = numbers_by_name(self.classes)

    def free_key(self, wanted: int | None = None) -> int | None:
        taken = {record.key for record in self.classes.values() if record.exists}
        # The key of a deleted class comes last, since fingers still know it.
        used = {record.key for record in self.classes.values()}
        keys = sorted(_KEYS, key=lambda key: key in used)
        return next((key for key in (wanted, *keys) if key and key not in taken), None)

    def set_photo(self, at: int, **fields: Any) -> None:
        """Changes the record of the photo at that position, which may have none yet."""
        photos = self.current.photos
        if at not in self._numbers:
            new = PhotoRecord(**photos.place(at))
            if new._replace(**fields) == new:
                return
            self._numbers[at] = self.add_record(new)
        self.set_record(self._numbers[at], **fields)

    def add_record(self, record: PhotoRecord) -> int:
        number = self._next_photo
        self.entry.photos[number], self._next_photo = record, number + 1
        return number

    def set_record(self, number: int, /, **fields: Any) -> None:
        before = self.entry.photos.get(number) or self.state.photos[number]
        if (after := before._replace(**fields)) != before:
            self.entry.photos[number] = after

    def finish(self, action: str, description: str = "") -> Entry | None:
        """None if nothing would change."""
        entry = self.entry
        entry.action, entry.description = action, description
        changes = entry.classes, entry.photos, entry.edit, entry.undoes, entry.sample
        return entry if any(changes) else None
