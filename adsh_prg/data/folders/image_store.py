"""The decoded images of one folder at one size. Each file is decoded once.

Pixels are only ever appended to one flat file, and an SQLite index commits them a chunk at a time,
so a kill costs one chunk and a running reader never sees a row change.
"""

import dataclasses
import hashlib
import os
import sqlite3
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Protocol, Self

import numpy as np

from adsh_prg.data import cache
from adsh_prg.data.images.files import Picture, UnreadableImage, decode_chunks
from adsh_prg.data.images.frame import Frame
from adsh_prg.progress import logger, progress_bar

_TABLES = "CREATE TABLE IF NOT EXISTS images (row INTEGER PRIMARY KEY, key UNIQUE, digest, note)"
_WORTH_SAYING = 256
_DIGEST = np.dtype("S16")


class Decoded(NamedTuple):
    inputs: np.ndarray  # [rows, ...]
    rows: np.ndarray  # [N] each file's row, or −1 if it is unreadable
    digests: np.ndarray  # [N] of each file's pixels
    files: np.ndarray  # [N] of each file's bytes, where the store has read them
    failures: dict[int, str]  # why a file is unreadable, by position
    notes: dict[int, str]  # on those that were read
    looks: np.ndarray | None = None  # [N, side, side] small grey pictures, from a project's store

    @classmethod
    def none_of(cls, count: int) -> Self:
        digests, files = np.zeros((2, count), _DIGEST)
        return cls(np.zeros(0), np.full(count, -1), digests, files, {}, {})

    def subset(self, positions: Sequence[int]) -> "Decoded":
        failures, notes = (
            {new: texts[old] for new, old in enumerate(positions) if old in texts}
            for texts in (self.failures, self.notes)
        )
        rows, digests, files = (x[list(positions)] for x in (self.rows, self.digests, self.files))
        looks = None if self.looks is None else self.looks[list(positions)]
        return Decoded(self.inputs, rows, digests, files, failures, notes, looks)

    @classmethod
    def of(cls, chunk: Sequence[Picture | UnreadableImage]) -> Self:
        """Without digests."""
        read = {at: found for at, found in enumerate(chunk) if isinstance(found, Picture)}
        whole = cls.none_of(len(chunk))._replace(
            inputs=np.array([picture.pixels for picture in read.values()]),
            failures={at: str(found) for at, found in enumerate(chunk) if at not in read},
            notes={at: picture.note for at, picture in read.items() if picture.note},
        )
        whole.rows[list(read)] = range(len(read))
        return whole


class Store(Protocol):
    """Keeps a network's input for each file."""

    def load(self, root: Path, names: Sequence[str], frame: Frame) -> Decoded: ...


def pixel_digest(pixels: np.ndarray) -> bytes:
    return hashlib.sha256(pixels.tobytes()).digest()[: _DIGEST.itemsize]


def file_stamp(path: str) -> bytes:
    """Changes whenever the file does."""
    try:
        status = os.stat(path)
        stamp = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} "
    except OSError:
        stamp = "missing "
    return hashlib.blake2b(os.fsencode(stamp + path), digest_size=16).digest()


@dataclasses.dataclass(frozen=True)
class ImageStore:
    cache_root: Path

    def load(self, root: Path, names: Sequence[str], frame: Frame) -> Decoded:
        real = root.resolve()
        name = hashlib.sha256(os.fsencode(real)).hexdigest()[:16]
        folder = self.cache_root / "folders" / f"v2-{name}{frame.suffix}"
        keys = [frame.cache_key(file_stamp(os.path.join(real, name)), name) for name in names]
        decoded = Decoded.none_of(len(names))
        with cache.writer_lock(folder), cache.database(folder / "index.sqlite", _TABLES) as index:
            (stored,) = index.execute("SELECT coalesce(max(row) + 1, 0) FROM images").fetchone()
            _look_up(index, keys, _mapped(folder, frame, stored), decoded)
            missing = np.flatnonzero(decoded.rows < 0).tolist()
            if len(missing) >= _WORTH_SAYING:
                logger.info(f"Decoding {len(missing):,} images of {root}; this happens once.")
            if missing and cache.is_writable(folder):
                cache.require_space(folder, len(missing) * int(np.prod(frame.shape)))
            positions = iter(missing)
            with progress_bar(len(missing), "image", description="decoding") as bar:
                for chunk in decode_chunks((root / names[at] for at in missing), frame):
                    pictures = {}
                    for picture, at in zip(chunk, positions, strict=False):
                        if isinstance(picture, UnreadableImage):
                            decoded.failures[at] = str(picture)
                        else:
                            pictures[at] = picture
                    _append(folder, index, stored, pictures, keys, decoded)
                    stored += len(pictures)
                    bar.update(len(chunk))
        return decoded._replace(inputs=_mapped(folder, frame, stored))


def _mapped(folder: Path, frame: Frame, most: int) -> np.ndarray:
    path = folder / "pixels"
    count = min(most, path.stat().st_size // int(np.prod(frame.shape)) if path.exists() else 0)
    shape = (count, *frame.shape)
    return np.asarray(
        np.memmap(path, np.uint8, "r", shape=shape) if count else np.zeros(shape, np.uint8)
    )


def _look_up(
    index: sqlite3.Connection, keys: Sequence[bytes], pixels: np.ndarray, decoded: Decoded
) -> None:
    """Pixels that no longer match their digest count as missing."""
    for at, key in enumerate(keys):
        query = index.execute("SELECT row, digest, note FROM images WHERE key = ?", [key])
        row, digest, note = query.fetchone() or (len(pixels), b"", "")
        if row < len(pixels) and pixel_digest(pixels[row]) == digest:
            decoded.rows[at], decoded.digests[at] = row, digest
            decoded.notes.update({at: note} if note else {})


def _append(
    folder: Path,
    index: sqlite3.Connection,
    stored: int,
    pictures: dict[int, Picture],
    keys: Sequence[bytes],
    decoded: Decoded,
) -> None:
    if not pictures:
        return
    cache.require_writable(folder)
    with open(folder / "pixels", "ab") as file:
        # Drops what a killed writer left uncommitted, and fills what damage has cut off.
        file.truncate(stored * next(iter(pictures.values())).pixels.nbytes)
        for row, (at, (pixels, note)) in enumerate(pictures.items(), stored):
            file.write(pixels.tobytes())
            decoded.rows[at], decoded.digests[at] = row, (digest := pixel_digest(pixels))
            decoded.notes.update({at: note} if note else {})
            index.execute("REPLACE INTO images VALUES (?, ?, ?, ?)", [row, keys[at], digest, note])
        file.flush()
        os.fsync(file.fileno())
    index.commit()
