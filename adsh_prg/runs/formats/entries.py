"""How a journal's file names its entries, photos and classes, in the same way in every copy."""

import hashlib
import json
from collections.abc import Container
from typing import Any

# Two people may change different parts of a record without disagreeing.
PHOTO_PARTS = {
    "place": ("path", "file", "pixels", "is_held_back", "copies"),
    "decision": ("label", "is_aside", "is_confirmed", "stands_for", "rivals"),
    "notes": ("notes",),
    "row": ("row",),
    "check": ("is_check", "number", "chance", "brought"),
    "suggestion": ("suggested_for",),
}
CLASS_PARTS = {
    "identity": ("name", "merged_into", "is_deleted"),
    "former_names": ("former_names",),
    "key": ("key",),
}


def entry_id(content: dict[str, Any]) -> str:
    """A digest of all else in the entry, so that it also shows any damage."""
    rest = {name: value for name, value in content.items() if name not in ("id", "format_version")}
    return hashlib.sha256(json.dumps(rest, sort_keys=True).encode()).hexdigest()[:16]


def photo_key(path: str, file: str, taken: Container[str]) -> str:
    """Two copies give a photo the same key. It also stands in for a first entry that is lost."""
    return _unused(f"{file}:{path}", taken)


def class_key(name: str, taken: Container[str]) -> str:
    """As `photo_key`."""
    return _unused(name, taken)


def words_of(key: str) -> str:
    """What the key was made from."""
    return key.partition(":")[2]


def _unused(words: str, taken: Container[str]) -> str:
    count = 1
    while f"{count}:{words}" in taken:
        count += 1
    return f"{count}:{words}"
