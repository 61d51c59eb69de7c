"""Finds the image that a row of a label file means."""

import collections
import functools
import os
import posixpath
import re
import urllib.parse
from collections.abc import Callable, Sequence
from pathlib import Path

from adsh_prg.data.labels.tables import clean

_ABSOLUTE = re.compile(r"/|[a-z]:/|[a-z0-9]+:/", re.IGNORECASE)
_UPLOADED = re.compile(r".*/data/upload/\d+/[0-9a-f]{8}-")  # Label Studio's prefix


class FileIndex:
    """`names` are the images below `root`."""

    def __init__(self, root: Path, names: Sequence[str]) -> None:
        self._root, self._names = root.absolute(), names
        self._table = functools.cache(self._build_table)

    def find(self, written: str, label_file: Path) -> list[int]:
        """The positions that fit the strictest reading that fits any. Several are ambiguous."""
        path = posixpath.normpath(written.replace("\\", "/"))
        beside_file = self._below_root(label_file.absolute().parent / path)
        exact = self._table(_as_is)
        if fits := {at for name in (written, path, beside_file) for at in exact.get(name, [])}:
            return sorted(fits)
        # Perhaps written on another machine, where the folder had the same name.
        after_root = f"/{path}".partition(f"/{clean(self._root.name)}/")[2]
        readings = [path, beside_file, after_root, f"{label_file.stem}/{path}"]
        for key in (_as_is, _folded, _stem):
            for reading in readings:
                if found := self._table(key).get(reading if key is _as_is else reading.casefold()):
                    return found
        name = path.casefold()
        found = self._table(_file_name).get(name) or self._table(_file_stem).get(name)
        # A spreadsheet strips an id's leading zeros.
        return found or self._table(_number).get(name.removesuffix(".0")) or self._elsewhere(name)

    def find_exactly(self, path: str) -> list[int]:
        """A deleted image's row must not pass to another of a similar name."""
        return self._table(_as_is).get(path, [])

    def _below_root(self, path: Path) -> str:
        """With forward slashes, as the names have them."""
        try:
            return clean(os.path.relpath(path, self._root)).replace(os.path.sep, "/")
        except ValueError:  # Windows has no relative path to another drive.
            return ""

    def _elsewhere(self, path: str) -> list[int]:
        """An absolute path or a URL means the image whose own path is the longest end of it."""
        if not _ABSOLUTE.match(path):
            return []
        path = clean(urllib.parse.unquote(path)).casefold()
        if uploaded := _UPLOADED.match(path):
            return self._table(_file_name).get(path[uploaded.end() :], [])
        parts = re.split(r"/|\?d=", path)
        ends = ("/".join(parts[start:]) for start in range(len(parts)))
        return next(filter(None, map(self._table(_folded).get, ends)), [])

    def _build_table(self, key: Callable[[str], str]) -> dict[str, list[int]]:
        table = collections.defaultdict(list)
        for position, name in enumerate(self._names):
            table[key(clean(name))].append(position)
        return dict(table)


def _as_is(name: str) -> str:
    return name


def _folded(name: str) -> str:
    return name.casefold()


def _stem(name: str) -> str:
    return posixpath.splitext(name.casefold())[0]


def _file_name(name: str) -> str:
    return posixpath.basename(name.casefold())


def _file_stem(name: str) -> str:
    return posixpath.basename(_stem(name))


def _number(name: str) -> str:
    stem = _file_stem(name)
    return (stem.lstrip("0") or "0") if stem.isdecimal() else stem
