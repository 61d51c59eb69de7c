"""Finds the image that a row of a label file means."""

import collections
import functools
import os
import posixpath
import re
import urllib.parse
from collections.abc import Callable, Sequence
from pathlib import Path

from adsh_prg.data.text import clean

_ABSOLUTE = re.compile(r"/|[a-z]:/|[a-z0-9]+:/", re.IGNORECASE)
_UPLOADED = re.compile(r".*/data/upload/\d+/[0-9a-f]{8}-")  # Label Studio's prefix
_LINK = re.compile("https?:/", re.IGNORECASE)


def without_query(path: str) -> str:
    return re.split("[?#]", path)[0] if _LINK.match(path) else path


class FileIndex:
    """`names` are the images below `root`."""

    def __init__(self, root: Path, names: Sequence[str]) -> None:
        self._root, self._names = root.absolute(), names
        self._table = functools.cache(self._build_table)
        self._ends = functools.cache(self._build_ends)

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
        found = found or self._table(_number).get(name.removesuffix(".0"))
        found = found or self._elsewhere(without_query(name)) or self._elsewhere(name)
        return found or self._further_down(name) or self._from_another_machine(path, label_file)

    def outer_folder(self, written: str, label_file: Path, position: int) -> str:
        """The folder that a row takes for the root, if its path is longer than the image's own."""
        name = clean(self._names[position])
        if written == name:
            return ""
        path = written.replace("\\", "/")
        if _ABSOLUTE.match(path):
            path = clean(urllib.parse.unquote(without_query(path)))
        folder = path[: -len(name) - 1]
        if folder == "." or not path.casefold().endswith(f"/{name.casefold()}"):
            return ""
        is_root = self._below_root(label_file.absolute().parent / path) == name
        return self._root.as_posix() if is_root or folder == self._root.name else folder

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
        return next(filter(None, map(self._table(_without_parents).get, ends)), [])

    def _further_down(self, path: str) -> list[int]:
        """A relative path may leave out the folders that wrap the data set."""
        if "/" not in path or _ABSOLUTE.match(path):
            return []
        return self._ends(1 + path.count("/")).get(path, [])

    def _from_another_machine(self, path: str, label_file: Path) -> list[int]:
        """A relative path that leads nowhere here, such as ../input/contest/train/7.png."""
        places = (label_file.absolute().parent, self._root)
        if "/" not in path or any(os.path.exists((place / path).parent) for place in places):
            return []
        found, steps = self._elsewhere(f"/{path}"), _without_parents(path).count("/")
        # A bare name in a neighbouring folder, as in ../may/1.jpg, is another photo.
        is_far = path.startswith("../") and steps > 1
        return [at for at in found if is_far or "/" in _without_parents(self._names[at])]

    def _build_ends(self, length: int) -> dict[str, list[int]]:
        """By the last so many parts of each path, with and without its extension."""
        table = collections.defaultdict(list)
        for position, name in enumerate(self._names):
            end = "/".join(clean(name).split("/")[-length:])
            for key in {_folded(end), _stem(end)}:
                table[key].append(position)
        return dict(table)

    def _build_table(self, key: Callable[[str], str]) -> dict[str, list[int]]:
        table = collections.defaultdict(list)
        for position, name in enumerate(self._names):
            table[key(clean(name))].append(position)
        return dict(table)


def _as_is(name: str) -> str:
    return name


def _folded(name: str) -> str:
    return name.casefold()


def _without_parents(name: str) -> str:
    return re.sub(r"^(\.\./)+", "", name).casefold()


def _stem(name: str) -> str:
    return posixpath.splitext(name.casefold())[0]


def _file_name(name: str) -> str:
    return posixpath.basename(name.casefold())


def _file_stem(name: str) -> str:
    return posixpath.basename(_stem(name))


def _number(name: str) -> str:
    stem = _file_stem(name)
    return (stem.lstrip("0") or "0") if stem.isdecimal() else stem
