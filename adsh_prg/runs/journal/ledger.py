"""Translates between the entries as they are stored, which merge, and this process's state."""

import collections
import datetime
import secrets
from collections.abc import Callable, Iterable
from typing import Any

from adsh_prg.runs.folder import Json
from adsh_prg.runs.formats.entries import CLASS_PARTS, PHOTO_PARTS, class_key, entry_id, photo_key
from adsh_prg.runs.journal import resolving
from adsh_prg.runs.journal.state import (
    AUTOMATIC,
    NO_LABEL,
    UNDONE,
    ClassRecord,
    Entry,
    LabelState,
    PhotoRecord,
)
from adsh_prg.runs.journal.versions import Parts, Versions, Write

_PLAIN = ("action", "description", "time", "edit", "sample", "damage")  # the same in both forms


class _Register:
    """The photos or the classes, each with a number here and a key in the file."""

    def __init__(self, keys: list[str]) -> None:
        self.keys, self.numbers = keys, dict[str, int]()
        self.parts: dict[str, Parts] = collections.defaultdict(dict)

    def number(self, key: str) -> int:
        if key not in self.numbers:
            self.numbers[key] = len(self.keys)
            self.keys.append(key)
            self.parts[key] = {}
        return self.numbers[key]


class Ledger:
    """The same entries give the same labels, in whatever order and however often they come."""

    def __init__(self) -> None:
        self.state = LabelState()
        self.stored: dict[str, Json] = {}  # by id, in the order of the state's entries
        self._revisions: dict[str, int] = {}  # by id
        self._photos, self._classes = _Register([]), _Register(self.state.class_keys)
        self._namesakes: set[str] = set()

    def add(self, content: Json) -> bool:
        """Returns whether the entry is new."""
        if content["id"] in self.stored:
            return False
        entry = Entry(**{name: content[name] for name in _PLAIN if name in content})
        entry.revision = self._revisions[content["id"]] = self.state.revision + 1
        entry.undoes = self._revisions.get(content.get("undoes", ""))
        entry.mark = next_mark(self.state.mark, content["id"])
        self.stored[content["id"]] = content

        for register, kind in ((self._classes, "classes"), (self._photos, "photos")):
            for key, writes in content.get(kind, {}).items():
                register.number(key)
                for part, write in writes.items():
                    _add_write(register.parts[key], part, write, content)
        for key in content.get("photos", ()):
            fields = resolving.photo_fields(key, self._photos.parts[key])
            record = PhotoRecord(**_translated(fields, self._classes.number))
            entry.photos[self._photos.numbers[key]] = record
        if content.get("classes") or len(self._classes.keys) > len(self.state.classes):
            entry.classes = self._changed_classes()
        self.state.apply(entry)
        return True

    def content_of(self, entry: Entry) -> Json:
        """A new entry as it is to be stored."""
        content = {name: value for name in _PLAIN if (value := getattr(entry, name))}
        content["time"] = datetime.datetime.now(datetime.UTC).isoformat(timespec="milliseconds")
        content["nonce"] = secrets.token_hex(4)
        if entry.undoes:
            content["undoes"] = list(self.stored)[entry.undoes - 1]
        class_keys = _keys_with_new(
            self._classes, entry.classes, lambda x, taken: class_key(x.name, taken)
        )
        photo_keys = _keys_with_new(
            self._photos, entry.photos, lambda x, taken: photo_key(x.path, x.file, taken)
        )

        def key_of(number: int) -> str:
            return class_keys.get(number) or self._classes.keys[number]

        def writes(parts: Parts, record: Any, names: Iterable[str], fields: Any) -> Json:
            return {
                part: {
                    "value": _translated(_without_defaults(record, fields[part]), key_of),
                    "replaces": [x.entry for x in parts[part].standing] if part in parts else [],
                }
                for part in names
            }

        for number, record in entry.photos.items():
            key = photo_keys[number]
            names = _changed_parts(self.state.photos.get(number), record, PHOTO_PARTS)
            parts = self._photos.parts.get(key, {})
            if entry.is_hearsay:
                parts = {name: x for name, x in parts.items() if name != "decision"}
            content.setdefault("photos", {})[key] = writes(parts, record, names, PHOTO_PARTS)
        # Namesakes are merged for good before a class changes, or they would come apart again.
        namesakes = [self._classes.numbers[key] for key in self._namesakes if entry.classes]
        for number in (*namesakes, *entry.classes):
            before, key = self.state.classes.get(number), key_of(number)
            named = entry.classes.get(number, before)
            assert named is not None
            names = _changed_parts(before, named, CLASS_PARTS)
            if number in namesakes or (before and before.rivals and not named.rivals):
                names = list(dict.fromkeys([*names, "identity"]))
            parts = self._classes.parts.get(key, {})
            content.setdefault("classes", {})[key] = writes(parts, named, names, CLASS_PARTS)
        return {"id": entry_id(content), **content}

    def _changed_classes(self) -> dict[int, ClassRecord]:
        for parts in list(self._classes.parts.values()):  # A damaged entry may have made a target.
            for write in parts["identity"].standing if "identity" in parts else ():
                _translated(write.value, self._classes.number)
        fields, self._namesakes = resolving.class_fields(self._classes.parts)
        records = {
            self._classes.numbers[key]: ClassRecord(**_translated(each, self._classes.number))
            for key, each in fields.items()
        }
        return {n: records[n] for n in sorted(records) if records[n] != self.state.classes.get(n)}


def next_mark(mark: str, entry_id: str) -> str:
    """The same entries have the same mark in any order."""
    return f"{int(mark or '0', 16) ^ int(entry_id, 16):016x}"


def _add_write(parts: Parts, part: str, write: Json, content: Json) -> None:
    takes_back = content["action"] == UNDONE and not write["value"]
    is_opinion = content["action"] not in AUTOMATIC and not takes_back
    added = Write(content.get("time", ""), content["id"], write["value"], is_opinion)
    parts.setdefault(part, Versions()).add(added, write["replaces"])


def _translated(fields: Json, translate: Callable[[Any], Any]) -> Json:
    """With each class that the fields name turned from its key to its number, or back."""

    def of(name: Any) -> Any:
        return name if name in (None, NO_LABEL) else translate(name)

    fields = fields | {
        name: of(fields[name]) for name in ("label", "merged_into") if name in fields
    }
    if fields.get("rivals") and "name" not in fields:
        fields["rivals"] = [[of(label), is_aside] for label, is_aside in fields["rivals"]]
    return fields


def _keys_with_new(
    register: _Register, records: dict[int, Any], make_key: Callable[[Any, Any], str]
) -> dict[int, str]:
    keys: dict[int, str] = {}
    taken = collections.ChainMap({}, register.numbers)
    for number, record in records.items():
        is_known = number < len(register.keys)
        keys[number] = register.keys[number] if is_known else make_key(record, taken)
        taken[keys[number]] = number
    return keys


def _changed_parts(before: Any, after: Any, parts: dict[str, tuple[str, ...]]) -> list[str]:
    if before is None:
        return [part for part, names in parts.items() if _without_defaults(after, names)]
    return [
        part
        for part, names in parts.items()
        if any(getattr(before, name) != getattr(after, name) for name in names)
    ]


def _without_defaults(record: Any, names: Iterable[str]) -> Json:
    values = ((name, getattr(record, name)) for name in names)
    return {name: x for name, x in values if x != record._field_defaults.get(name)}
