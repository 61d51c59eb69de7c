"""The decoded images of one folder at one size. Each file is decoded once.

Pixels are only ever appended to one flat file, and an SQLite index commits them a chunk at a time,
so a kill costs one chunk and a running reader never sees a row change.
"""

import contextlib
import dataclasses
import hashlib
import itertools
import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np

from adsh_prg.data import cache
from adsh_prg.data.images import Frame, UnreadableImage, quiet_decoders, read_image
from adsh_prg.errors import UserError
from adsh_prg.progress import logger, progress_bar

_CHUNK = 256
_DIGEST = np.dtype("S16")


class Decoded(NamedTuple):
    pixels: np.ndarray  # [rows, H, W, C], memory-mapped
    rows: np.ndarray  # [N] each file's row, or −1 if it is unreadable
    digests: np.ndarray  # [N] of each file's pixels
    failures: dict[int, str]  # why a file is unreadable, by position


def decode_chunks(
    paths: Iterable[Path], frame: Frame
) -> Iterator[list[np.ndarray | UnreadableImage]]:
    """Decodes on all cores, in order, a chunk at a time."""

    def attempt(path: Path) -> np.ndarray | UnreadableImage:
        try:
            return read_image(path, frame)
        except UnreadableImage as error:
            return UnreadableImage(str(error))  # without the frames, which hold the image

    remaining = iter(paths)
    workers = ThreadPoolExecutor(min(16, os.cpu_count() or 1))
    try:
        while chunk := list(itertools.islice(remaining, _CHUNK)):
            with quiet_decoders():
                decoded = list(workers.map(attempt, chunk))
            yield decoded
    finally:
        workers.shutdown(cancel_futures=True)


@dataclasses.dataclass(frozen=True)
class ImageStore:
    cache_root: Path
    root: Path
    frame: Frame

    @property
    def _folder(self) -> Path:
        name = hashlib.sha256(os.fsencode(self.root.resolve())).hexdigest()[:16]
        return self.cache_root / "folders" / f"v{cache.FORMAT_VERSION}-{name}{self.frame.suffix}"

    @property
    def _shape(self) -> tuple[int, int, int]:
        return self.frame.height, self.frame.width, self.frame.channels

    def load(self, names: Sequence[str]) -> Decoded:
        """`names` are relative to the root."""
        rows, digests = np.full(len(names), -1), np.zeros(len(names), _DIGEST)
        failures: dict[int, str] = {}
        keys = [self._key(name) for name in names]
        try:
            with cache.writer_lock(self._folder), self._index() as index:
                for position, key in enumerate(keys):
                    query = index.execute("SELECT row, digest FROM images WHERE key = ?", [key])
                    rows[position], digests[position] = query.fetchone() or (-1, b"")
                (stored,) = index.execute("SELECT coalesce(max(row) + 1, 0) FROM images").fetchone()
                missing = np.flatnonzero(rows < 0).tolist()
                for position, outcome in self._append(index, stored, names, keys, missing):
                    if isinstance(outcome, UnreadableImage):
                        failures[position] = str(outcome)
                    else:
                        rows[position], digests[position] = outcome
        except sqlite3.Error as error:
            raise UserError(
                f"cannot use the cache {self._folder} ({error}); free some space, or delete it"
            ) from error
        shape = (rows.max(initial=-1) + 1, *self._shape)
        if not shape[0]:
            return Decoded(np.zeros(shape, np.uint8), rows, digests, failures)
        pixels = np.memmap(self._folder / "pixels", np.uint8, "r", shape=shape)
        return Decoded(np.asarray(pixels), rows, digests, failures)

    def _key(self, name: str) -> bytes:
        """Changes whenever the file does."""
        try:
            status = os.stat(os.path.join(self.root, name))
            stamp = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} "
        except OSError:
            stamp = "missing "
        return hashlib.blake2b(os.fsencode(stamp + name), digest_size=16).digest()

    @contextlib.contextmanager
    def _index(self) -> Iterator[sqlite3.Connection]:
        self._folder.mkdir(exist_ok=True)
        with contextlib.closing(sqlite3.connect(self._folder / "index.sqlite")) as index:
            index.execute(
                "CREATE TABLE IF NOT EXISTS images (row INTEGER PRIMARY KEY, key UNIQUE, digest)"
            )
            yield index

    def _append(
        self,
        index: sqlite3.Connection,
        stored: int,
        names: Sequence[str],
        keys: Sequence[bytes],
        missing: list[int],
    ) -> Iterator[tuple[int, tuple[int, bytes] | UnreadableImage]]:
        row_bytes = int(np.prod(self._shape))
        cache.require_space(self._folder, len(missing) * row_bytes)
        if len(missing) >= _CHUNK:
            logger.info(f"Decoding {len(missing):,} images of {self.root}; this happens once.")
        positions = iter(missing)
        paths = (self.root / names[position] for position in missing)
        with (
            open(self._folder / "pixels", "ab") as file,
            progress_bar(len(missing), "image", description="decoding") as bar,
        ):
            if file.tell() < stored * row_bytes:
                raise UserError(f"the cache {self._folder} is incomplete; delete it to rebuild")
            if file.tell() > stored * row_bytes:
                file.truncate(stored * row_bytes)  # what a killed writer left uncommitted
            for chunk in decode_chunks(paths, self.frame):
                for image, position in zip(chunk, positions, strict=False):
                    if isinstance(image, UnreadableImage):
                        yield position, image
                        continue
                    content = image.tobytes()
                    digest = hashlib.sha256(content).digest()[: _DIGEST.itemsize]
                    file.write(content)
                    index.execute(
                        "INSERT INTO images VALUES (?, ?, ?)", [stored, keys[position], digest]
                    )
                    yield position, (stored, digest)
                    stored += 1
                file.flush()
                os.fsync(file.fileno())
                index.commit()
                bar.update(len(chunk))
