"""Decoded data sets on disk: written once, published by a rename, then only read."""

import contextlib
import json
import os
import shutil
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from adsh_prg.data.dataset import Dataset, Examples, digest
from adsh_prg.errors import UserError
from adsh_prg.files import require_local, write_json
from adsh_prg.locks import can_lock, locked
from adsh_prg.progress import logger

FORMAT_VERSION = 1


def cache_root(configured: str) -> Path:
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    root = Path(configured or os.environ.get("ADSH_PRG_CACHE") or home / "adsh_prg")
    require_local(root, "data.cache_dir")
    return root.expanduser()


def is_writable(path: Path) -> bool:
    return os.access(next(part for part in (path, *path.parents) if part.exists()), os.W_OK)


def require_writable(path: Path) -> None:
    if not is_writable(path):
        raise UserError(
            f"the cache {path} is read-only, and lacks some of this data; set data.cache_dir"
        )


def writer_lock(entry: Path) -> contextlib.AbstractContextManager[object]:
    """Lets one process at a time, on any host, write `entry`."""
    if not is_writable(entry):
        return contextlib.nullcontext()
    entry.parent.mkdir(parents=True, exist_ok=True)
    return locked(entry.with_name(f".{entry.name}.lock"))


@contextlib.contextmanager
def database(path: Path, tables: str) -> Iterator[sqlite3.Connection]:
    """In a read-only cache it can only be read, and is empty if it is missing."""
    if can_write := is_writable(path.parent):
        path.parent.mkdir(parents=True, exist_ok=True)
    location = path.absolute().as_uri() if can_write or path.exists() else "file::memory:"
    if can_write and not can_lock(path.parent):
        location += "?vfs=unix-dotfile"
    try:
        with contextlib.closing(sqlite3.connect(location, timeout=600, uri=True)) as connection:
            connection.executescript(tables)
            yield connection
    except sqlite3.Error as error:
        raise UserError(
            f"cannot use the cache {path.parent} ({error}); free some space, or delete it"
        ) from error


def require_space(folder: Path, needed: int) -> None:
    free = shutil.disk_usage(folder).free
    if needed > free:
        raise UserError(
            f"the cache needs {needed / 1e9:.2f} GB but {folder} has {free / 1e9:.2f} GB free; "
            "free some space or set data.cache_dir"
        )


def cached(entry: Path, build: Callable[[Path], None]) -> Dataset:
    """Opens `entry`. If it is missing, `build` fills a draft with `write_part` and `finish`."""
    build_once(entry, build)
    return _open(entry)


def build_once(entry: Path, build: Callable[[Path], None]) -> None:
    """If `entry` is missing, `build` fills a draft, which then takes its name."""
    if not entry.exists():
        require_writable(entry)
        with writer_lock(entry):
            if not entry.exists():
                draft = entry.with_name(f".{entry.name}.draft")
                shutil.rmtree(draft, ignore_errors=True)
                draft.mkdir()
                try:
                    build(draft)
                    draft.rename(entry)
                finally:
                    shutil.rmtree(draft, ignore_errors=True)


def write_part(draft: Path, part: str, batches: Iterable[np.ndarray], labels: np.ndarray) -> None:
    """Streams one input per label into the "train" or "test" arrays."""
    with open(draft / f"{part}_inputs.npy", "wb") as file:
        for inputs in batches:
            if not file.tell():
                require_space(draft, len(labels) * inputs[0].nbytes)
                shape = (len(labels), *inputs.shape[1:])
                header = {"descr": inputs.dtype.str, "fortran_order": False, "shape": shape}
                np.lib.format.write_array_header_1_0(file, header)
            file.write(inputs.tobytes())
        file.flush()
        os.fsync(file.fileno())
    np.save(draft / f"{part}_labels.npy", labels.astype(np.int32))


def write_truth(draft: Path, truth: np.ndarray) -> None:
    """The training set's true classes, where its labels hide some."""
    np.save(draft / "train_truth.npy", truth.astype(np.int32))


def finish(
    draft: Path, class_names: Sequence[str], warnings: Sequence[str] = (), pixel_scale: int = 0
) -> None:
    """The `warnings` are given whenever the entry is opened."""
    parts = [part for part in ("train", "test") if (draft / f"{part}_labels.npy").exists()]
    description = {
        "format_version": FORMAT_VERSION,
        "parts": parts,
        "class_names": list(class_names),
        "content_digest": digest(_read_part(draft, part).inputs for part in parts),
        "labels_digest": _labels_digest([_read_part(draft, part) for part in parts]),
        "warnings": list(warnings),
        "pixel_scale": pixel_scale,
    }
    write_json(draft / "dataset.json", description)


def _open(entry: Path) -> Dataset:
    try:
        description = json.loads((entry / "dataset.json").read_bytes())
        if description["format_version"] != FORMAT_VERSION:
            raise ValueError(f"it has format version {description['format_version']}")
        parts = {part: _read_part(entry, part) for part in description["parts"]}
        names, content = tuple(description["class_names"]), description["content_digest"]
        labels = _labels_digest(list(parts.values()))
        is_whole = labels == description.get("labels_digest", labels)
        if not is_whole or content != digest(part.inputs for part in parts.values()):
            raise ValueError("its content does not match its digest")
    except (OSError, ValueError, KeyError, TypeError, EOFError) as error:
        raise UserError(f"cannot read the cache {entry} ({error}); delete it to rebuild") from error
    for warning in description.get("warnings", ()):
        logger.warning(warning)
    scale = description.get("pixel_scale", 0)
    return Dataset(parts["train"], parts.get("test"), names, content, pixel_scale=scale)


def _read_part(entry: Path, part: str) -> Examples:
    inputs = np.load(entry / f"{part}_inputs.npy", mmap_mode="r")
    truth_file = entry / f"{part}_truth.npy"
    truth = np.load(truth_file) if truth_file.exists() else None
    return Examples(np.asarray(inputs), np.load(entry / f"{part}_labels.npy"), truth=truth)


def _labels_digest(parts: Sequence[Examples]) -> str:
    truths = [part.truth for part in parts if part.truth is not None]
    return digest([*(part.labels for part in parts), *truths])
