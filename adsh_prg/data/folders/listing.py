"""Finds the image files below a folder."""

import collections
import os
from collections.abc import Iterator
from pathlib import Path

from adsh_prg.data.images import SUFFIXES
from adsh_prg.errors import UserError
from adsh_prg.progress import logger

MAX_FILES = 10_000_000
# Run and sweep folders hold figures. A cache holds no image file, so it needs no marker.
OWN_MARKERS = {".adsh_prg_run.lock", "metrics.jsonl", "sweep.json"}
_SYSTEM_FOLDERS = {"__MACOSX", "@eaDir", "$RECYCLE.BIN"}
_UNSUPPORTED = {".heic", ".heif", ".avif", ".jxl", ".jp2", ".dng", ".cr2", ".cr3", ".nef", ".arw"}


def list_images(root: Path) -> list[str]:
    """Sorted paths relative to `root`, with forward slashes."""
    names: list[str] = []
    unsupported: collections.Counter[str] = collections.Counter()
    for name in _walk(root, "", frozenset()):
        suffix = os.path.splitext(name)[1].lower()
        if suffix in SUFFIXES:
            names.append(name)
        elif suffix in _UNSUPPORTED:
            unsupported[suffix] += 1
        if len(names) > MAX_FILES:
            raise UserError(f"{root} holds more than the limit of {MAX_FILES:,} images")
    for suffix, count in unsupported.items():
        logger.warning(f"{root}: {count:,} {suffix} file(s) are left out; convert them to JPEG")
    if not names:
        raise UserError(f"{root} holds no JPEG, PNG, WebP, BMP, TIFF or GIF image")
    return sorted(names)


def _walk(folder: Path, prefix: str, ancestors: frozenset[Path]) -> Iterator[str]:
    """Follows links, except those that lead back into themselves."""
    real = folder.resolve()
    if real in ancestors:
        return
    with os.scandir(folder) as entries:
        is_folder = {entry.name: entry.is_dir() for entry in entries}
    if prefix and not OWN_MARKERS.isdisjoint(is_folder):
        return
    for name in is_folder:
        if name.startswith(".") or name in _SYSTEM_FOLDERS:
            continue
        if is_folder[name]:
            yield from _walk(folder / name, f"{prefix}{name}/", ancestors | {real})
        else:
            yield prefix + name
