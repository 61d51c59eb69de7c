"""Finds the image files below a folder, and accounts for all else that it holds."""

import collections
import dataclasses
import os
import posixpath
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from adsh_prg.data.folders.problems import listed
from adsh_prg.data.images.files import FORMATS, SUFFIXES
from adsh_prg.errors import UserError
from adsh_prg.progress import logger

MAX_FILES = 10_000_000
# Run and sweep folders hold figures. A cache holds no image file, so it needs no marker.
OWN_MARKERS = {".adsh_prg_run.lock", "metrics.jsonl", "sweep.json"}
_SYSTEM = {"__MACOSX", "@eaDir", "$RECYCLE.BIN", "Thumbs.db", "desktop.ini"}
_NO_PICTURES = {".csv", ".tsv", ".txt", ".md", ".json", ".xml", ".xlsx", ".yaml", ".yml", ".xmp"}


@dataclasses.dataclass
class Listing:
    """Paths are relative to the root, with forward slashes."""

    root: Path
    names: list[str] = dataclasses.field(default_factory=list)  # of the images, sorted
    documents: list[str] = dataclasses.field(default_factory=list)  # tables and text
    skipped: dict[str, str] = dataclasses.field(default_factory=dict)  # path -> reason

    def warn(self) -> None:
        if self.skipped:
            details = [f"{self.root / path}: {reason}" for path, reason in self.skipped.items()]
            logger.warning(listed("these are left out", details))


def list_images(root: Path, suffixes: Collection[str] = SUFFIXES) -> Listing:
    listing = Listing(root)
    others: collections.Counter[str] = collections.Counter()
    for name in _walk(root, "", frozenset(), listing.skipped):
        suffix = os.path.splitext(name)[1].lower()
        if suffix in suffixes:
            listing.names.append(name)
        elif suffix in _NO_PICTURES:
            listing.documents.append(name)
        else:
            others[posixpath.join(posixpath.dirname(name), f"*{suffix}")] += 1
        if len(listing.names) > MAX_FILES:
            raise UserError(f"{root} holds more than the limit of {MAX_FILES:,} images")
    for pattern, count in others.items():
        listing.skipped[pattern] = (
            f"{count:,} file(s) without the extension of a known image format"
        )
    listing.names.sort()
    if not listing.names:
        listing.warn()
        raise UserError(f"{root} holds no image in a known format ({', '.join(FORMATS)})")
    return listing


def list_sources(sources: Sequence[str]) -> tuple[Path, list[str]]:
    """The images of folders and files. Those of a single folder are relative to it."""
    names = []
    for source in sources:
        path = Path(source)
        if not path.exists():
            raise UserError(f"{source} does not exist")
        if not path.is_dir():
            names.append(source)
            continue
        listing = list_images(path)
        listing.warn()
        if len(sources) == 1:
            return path, listing.names
        names += [str(path / name) for name in listing.names]
    return Path(), names


def _walk(
    folder: Path, prefix: str, ancestors: frozenset[Path], skipped: dict[str, str]
) -> Iterator[str]:
    """Follows links, except those that lead back into themselves."""
    real = folder.resolve()
    if real in ancestors:
        return
    try:
        with os.scandir(folder) as scanned:
            entries = sorted(scanned, key=lambda entry: entry.name)
    except OSError as error:
        if not prefix:
            raise
        skipped[prefix] = f"the folder cannot be read ({error.strerror})"
        return
    if prefix and any(entry.name in OWN_MARKERS for entry in entries):
        return
    entries = [entry for entry in entries if entry.name[0] != "." and entry.name not in _SYSTEM]
    if prefix and not entries:
        skipped[prefix] = "the folder is empty"
    for entry in entries:
        name = prefix + entry.name
        if entry.is_symlink() and not os.path.exists(entry):
            if os.path.splitext(name)[1].lower() in SUFFIXES:
                yield name  # It may have a label, and so is reported as unreadable.
            else:
                skipped[name] = "a link that leads nowhere"
        elif entry.is_dir():
            yield from _walk(folder / entry.name, f"{name}/", ancestors | {real}, skipped)
        elif entry.is_file():
            yield name
        else:
            skipped[name] = "no ordinary file"
