"""Finds the image files below a folder, and accounts for all else that it holds."""

import collections
import dataclasses
import os
import posixpath
from collections.abc import Iterator, Sequence
from pathlib import Path

from adsh_prg.data.folders.problems import listed
from adsh_prg.data.images.files import FORMATS, SUFFIXES
from adsh_prg.data.images.other_files import kind_by_suffix
from adsh_prg.data.labels.tables import TABLE_SUFFIXES
from adsh_prg.data.settings import Exclusions
from adsh_prg.errors import UserError
from adsh_prg.progress import logger

MAX_FILES = 10_000_000
# Run and sweep folders hold figures. A cache holds no image file, so it needs no marker.
OWN_MARKERS = {".adsh_prg_run.lock", "metrics.jsonl", "sweep.json"}
_SYSTEM = {"__MACOSX", "@eaDir", "$RECYCLE.BIN", "Thumbs.db", "desktop.ini"}
_DOCUMENTS = {*TABLE_SUFFIXES, ".txt", ".md", ".json", ".xml", ".yaml", ".yml", ".xmp"}


@dataclasses.dataclass
class Listing:
    """Paths are relative to the root, with forward slashes."""

    root: Path
    names: list[str] = dataclasses.field(default_factory=list)  # of the images, each folder sorted
    documents: list[str] = dataclasses.field(default_factory=list)  # tables and text
    skipped: dict[str, str] = dataclasses.field(default_factory=dict)  # path -> reason
    # A row that names one of these is not missing, and must not pass to an image of its name.
    excluded: list[str] = dataclasses.field(default_factory=list)  # images
    others: list[str] = dataclasses.field(default_factory=list)  # neither images nor documents
    exclusions: dict[str, int] = dataclasses.field(default_factory=dict)  # files, by pattern
    # Further folders, by their path from the root, with where their images stand in `names`.
    further: dict[str, range] = dataclasses.field(default_factory=dict)

    @property
    def first_count(self) -> int:
        """How many images the root itself has. They come first."""
        return next(iter(self.further.values())).start if self.further else len(self.names)

    def warn(self) -> None:
        if self.skipped:
            details = [f"{self.root / path}: {reason}" for path, reason in self.skipped.items()]
            logger.warning(listed("these are left out", details))
        for pattern, count in self.exclusions.items():
            if count:
                logger.info(f"data.exclude: {pattern} leaves out {count:,} file(s).")
            else:
                logger.warning(f"data.exclude: {pattern!r} matches no file below {self.root}")


def list_images(root: Path, exclude: Sequence[str] = ()) -> Listing:
    exclusions = Exclusions(exclude)
    listing = Listing(root, exclusions=exclusions.counts)
    others: collections.Counter[tuple[str, str]] = collections.Counter()
    skipped: dict[str, str] = {}
    for name in _walk(root, "", frozenset(), skipped):
        suffix, is_excluded = os.path.splitext(name)[1].lower(), exclusions.exclude(name)
        if suffix in SUFFIXES:
            (listing.excluded if is_excluded else listing.names).append(name)
        elif suffix not in _DOCUMENTS:
            listing.others.append(name)
            if not is_excluded:
                others[posixpath.dirname(name), suffix] += 1
        elif not is_excluded:
            listing.documents.append(name)
        if len(listing.names) > MAX_FILES:
            raise UserError(f"{root} holds more than the limit of {MAX_FILES:,} images")
    listing.skipped = {name: why for name, why in skipped.items() if not exclusions.exclude(name)}
    for (folder, suffix), count in others.items():
        kind = kind_by_suffix(suffix)
        what = (
            f"{kind} file(s)" if kind else "file(s) without the extension of a known image format"
        )
        listing.skipped[posixpath.join(folder, f"*{suffix}")] = f"{count:,} {what}"
    listing.names.sort()
    if not listing.names:
        listing.warn()
        if listing.excluded:
            raise UserError(f"data.exclude leaves out every image of {root}")
        raise UserError(f"{root} holds no image in a known format ({', '.join(FORMATS)})")
    return listing


def list_folders(root: Path, further: Sequence[str], exclude: Sequence[str] = ()) -> Listing:
    """The images of a further folder are named by their path from the root, as in ../may/1.jpg."""
    listing, seen = list_images(root, exclude), [root.resolve()]
    for folder in further:
        real = Path(folder).resolve()
        if not real.is_dir():
            raise UserError(
                f"{folder} is no folder of photos; if it has moved or is no longer wanted, name "
                "those that remain with --config.data.further=A,B"
            )
        if any(map(real.is_relative_to, seen)):  # Its photos are listed already.
            continue
        if inner := [each for each in seen if each.is_relative_to(real)]:
            raise UserError(f"{folder} holds {inner[0]}; give folders that lie apart")
        seen.append(real)
        try:
            prefix = Path(os.path.relpath(real, seen[0])).as_posix()
        except ValueError:  # Windows has no relative path to another drive.
            prefix = real.as_posix()
        other, start = list_images(real, exclude), len(listing.names)
        for kind in ("names", "documents", "excluded", "others"):
            getattr(listing, kind).extend(f"{prefix}/{name}" for name in getattr(other, kind))
        listing.skipped |= {f"{prefix}/{name}": why for name, why in other.skipped.items()}
        for pattern, count in other.exclusions.items():
            listing.exclusions[pattern] += count
        listing.further[prefix] = range(start, len(listing.names))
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
