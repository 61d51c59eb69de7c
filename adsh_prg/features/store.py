"""An encoder's features, kept by each image's content. No image is embedded twice.

SQLite commits them a chunk at a time, so a kill costs one chunk.
"""

import contextlib
import dataclasses
import hashlib
import os
import sqlite3
import zlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import jax
import numpy as np

from adsh_prg.data import cache
from adsh_prg.data.dataset import Inputs
from adsh_prg.data.folders.image_store import Decoded, pixel_digest
from adsh_prg.data.images.files import Picture, decode_chunks
from adsh_prg.data.images.frame import Frame
from adsh_prg.features.contents import file_digests
from adsh_prg.features.encoder import Encoder
from adsh_prg.parallel import cluster
from adsh_prg.progress import logger, reported

_TABLES = (
    "CREATE TABLE IF NOT EXISTS features (content PRIMARY KEY, pixels, note, vector, checksum)"
)


class _Entry(NamedTuple):
    pixels: bytes  # their digest
    note: str
    vector: bytes

    @property
    def checksum(self) -> int:
        return zlib.crc32(repr(self[:2]).encode() + self.vector)


@dataclasses.dataclass(frozen=True)
class FeatureStore:
    cache_root: Path
    encoder: Encoder

    def load(self, root: Path, names: Sequence[str], frame: Frame) -> Decoded:
        """The features of files. Each host embeds a share, which a file's name decides."""
        assert frame.shape == self.encoder.frame.shape
        if jax.process_count() == 1:
            return self._load_here(root, names)
        hosts = np.array([zlib.crc32(os.fsencode(name)) for name in names]) % jax.process_count()
        shares = [np.flatnonzero(hosts == host) for host in range(jax.process_count())]
        own = self._load_here(root, [names[at] for at in shares[jax.process_index()].tolist()])
        whole = self._nothing_of(len(names))
        for share, part in zip(shares, cluster.exchange(_packed(own)), strict=True):
            whole.inputs[share] = part["inputs"]
            whole.digests[share] = part["digests"].view(whole.digests.dtype)
            whole.files[share] = part["files"].view(whole.files.dtype)
            whole.rows[share] = np.where(part["rows"] < 0, -1, share)
            for found, kind in [(whole.failures, "failures"), (whole.notes, "notes")]:
                found.update({int(share[int(at)]): text for at, text in part[kind].items()})
        return whole

    def of_arrays(self, images: Inputs) -> np.ndarray:
        """The features of uint8 images of any size."""
        keys = [
            _content(str(images.shape[1:]).encode() + images[at].tobytes())
            for at in range(len(images))
        ]
        found, length = self._nothing_of(len(keys)), self.encoder.chunk_length
        with self._index() as index:
            missing = self._look_up(index, keys, found)
            with _announced(len(missing)) as advance:
                for start in range(0, len(missing), length):
                    part = missing[start : start + length]
                    framed = self.encoder.frame.apply_to_arrays(images[part])
                    pictures = {at: Picture(x, "") for at, x in zip(part, framed, strict=True)}
                    self._embed(index, pictures, keys, found)
                    advance(len(part))
        return found.inputs

    def count_missing(self, root: Path, names: Sequence[str]) -> int:
        keys = self._keys(file_digests(self.cache_root, root, names), names)
        with self._index() as index:
            return len(self._look_up(index, keys, self._nothing_of(len(names))))

    def _keys(self, digests: Sequence[bytes | None], names: Sequence[str]) -> list[bytes | None]:
        each = zip(digests, names, strict=True)
        return [digest and self.encoder.frame.cache_key(digest, name) for digest, name in each]

    def _load_here(self, root: Path, names: Sequence[str]) -> Decoded:
        encoder = self.encoder
        found = self._nothing_of(len(names))
        with self._index() as index:
            digests = file_digests(self.cache_root, root, names)
            found.files[:] = [digest or b"" for digest in digests]
            keys = self._keys(digests, names)
            missing = self._look_up(index, keys, found)
            paths, positions = (root / names[at] for at in missing), iter(missing)
            with _announced(len(missing)) as advance:
                for chunk in decode_chunks(paths, encoder.frame, encoder.chunk_length):
                    pictures = {}
                    for picture, at in zip(chunk, positions, strict=False):
                        if isinstance(picture, Picture):
                            pictures[at] = picture
                        else:
                            found.failures[at] = str(picture)
                    self._embed(index, pictures, keys, found)
                    advance(len(chunk))
        return found

    @property
    def _folder(self) -> Path:
        encoder = self.encoder
        name = f"v1-{encoder.digest}-{encoder.dtype}{encoder.frame.suffix}"
        return self.cache_root / "features" / name

    def _index(self) -> contextlib.AbstractContextManager[sqlite3.Connection]:
        return cache.database(self._folder / "index.sqlite", _TABLES)

    def _nothing_of(self, count: int) -> Decoded:
        return Decoded.none_of(count)._replace(
            inputs=np.zeros((count, self.encoder.size), np.float32)
        )

    def _look_up(
        self, index: sqlite3.Connection, keys: Sequence[bytes | None], found: Decoded
    ) -> list[int]:
        """Fills `found`, and returns the positions that are missing or damaged."""
        query = "SELECT pixels, note, vector, checksum FROM features WHERE content = ?"
        for at, key in enumerate(keys):
            row = index.execute(query, [key]).fetchone()
            if row and isinstance(row[2], bytes) and (entry := _Entry(*row[:3])).checksum == row[3]:
                _place(entry, at, found)
        return np.flatnonzero(found.rows < 0).tolist()

    def _embed(
        self,
        index: sqlite3.Connection,
        pictures: dict[int, Picture],
        keys: Sequence[bytes | None],
        found: Decoded,
    ) -> None:
        vectors, new = self.encoder(np.array([pixels for pixels, _ in pictures.values()])), []
        for (at, (pixels, note)), vector in zip(pictures.items(), vectors, strict=True):
            entry = _Entry(pixel_digest(pixels), note, vector.astype("<f4").tobytes())
            _place(entry, at, found)
            new.append((keys[at], *entry, entry.checksum))
        self._keep(index, "REPLACE INTO features VALUES (?, ?, ?, ?, ?)", new)

    def _keep(self, index: sqlite3.Connection, statement: str, rows: Sequence[tuple]) -> None:
        """With a read-only cache, the work is simply done again next time."""
        if rows and cache.is_writable(self._folder):
            with index:
                index.executemany(statement, rows)


def _content(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()[:16]


def _place(entry: _Entry, at: int, found: Decoded) -> None:
    found.inputs[at] = np.frombuffer(entry.vector, "<f4")
    found.rows[at], found.digests[at] = at, entry.pixels
    if entry.note:
        found.notes[at] = entry.note


def _packed(found: Decoded) -> dict[str, object]:
    texts = {
        kind: {str(at): text for at, text in getattr(found, kind).items()}
        for kind in ("failures", "notes")
    }
    digests = {"digests": found.digests.view(np.uint8), "files": found.files.view(np.uint8)}
    return {"inputs": found.inputs, "rows": found.rows, **texts, **digests}


@contextlib.contextmanager
def _announced(count: int) -> Iterator[Callable[[int], None]]:
    if count:
        logger.info(f"Embedding {count:,} image(s); each is embedded only once.")
    with reported(count, "image", "embedding") as advance:
        yield advance
