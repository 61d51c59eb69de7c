"""What is known of a file whatever the encoder: a digest of its bytes, and how it looks.

Both are cached. A file's size and times stand for its bytes, so an unchanged one is not even read.
"""

import contextlib
import hashlib
import os
import sqlite3
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib
import numpy as np

from adsh_prg.data import cache
from adsh_prg.data.folders.image_store import file_stamp
from adsh_prg.data.images.depth import Window
from adsh_prg.data.images.files import UnreadableImage, read_image
from adsh_prg.data.images.frame import Frame
from adsh_prg.progress import reported

LOOK_SIDE = 32
_TABLES = "CREATE TABLE IF NOT EXISTS known (key PRIMARY KEY, value) WITHOUT ROWID"
_PER_COMMIT, _MOST_READERS = 4096, 16


def file_digest(path: str) -> bytes | None:
    try:
        with open(path, "rb") as file:
            return hashlib.file_digest(file, "sha256").digest()[:16]
    except OSError:
        return None


def file_digests(cache_root: Path, root: Path, names: Sequence[str]) -> list[bytes | None]:
    """One that cannot be opened has none."""
    real = str(root.resolve())
    paths = [os.path.join(real, name) for name in names]
    folder = cache_root / "contents/v1"
    return _cached(folder, list(map(file_stamp, paths)), lambda at: file_digest(paths[at]))


def looks(
    cache_root: Path, paths: Sequence[Path], digests: Sequence[bytes], window: Window
) -> np.ndarray:
    """[N, side, side] each picture in grey, stretched to a small square. Unreadable is black."""
    # An encoder's frame has no part in it. A large JPEG decodes well above the final size.
    frame = Frame(4 * LOOK_SIDE, 4 * LOOK_SIDE, 1, window=window)

    def look(at: int) -> bytes | None:
        with contextlib.suppress(UnreadableImage):
            blocks = read_image(paths[at], frame).pixels.reshape(LOOK_SIDE, 4, LOOK_SIDE, 4)
            return blocks.mean((1, 3)).round().astype(np.uint8).tobytes()
        return None

    found = _cached(cache_root / f"looks/v1{frame.suffix}", digests, look)
    joined = b"".join(each or bytes(LOOK_SIDE**2) for each in found)
    return np.frombuffer(joined, np.uint8).reshape(-1, LOOK_SIDE, LOOK_SIDE)


def _cached(
    folder: Path, keys: Sequence[bytes], compute: Callable[[int], bytes | None]
) -> list[bytes | None]:
    """`compute` gets the position of each key that the cache lacks."""
    with cache.database(folder / "index.sqlite", _TABLES) as index:
        query = "SELECT value FROM known WHERE key = ?"
        rows = (index.execute(query, [key]).fetchone() for key in keys)
        values = [row[0] if row else None for row in rows]
        new = [at for at, value in enumerate(values) if value is None]
        with (
            ThreadPoolExecutor(min(_MOST_READERS, joblib.cpu_count())) as readers,
            reported(len(new), "file", "reading") as advance,
        ):
            for start in range(0, len(new), _PER_COMMIT):
                part = new[start : start + _PER_COMMIT]
                for at, value in zip(part, readers.map(compute, part), strict=True):
                    values[at] = value
                    advance(1)
                _keep(index, folder, [(keys[at], values[at]) for at in part if values[at]])
    return values


def _keep(index: sqlite3.Connection, folder: Path, rows: Sequence[tuple]) -> None:
    """With a read-only cache, the work is simply done again next time."""
    if rows and cache.is_writable(folder):
        with index:
            index.executemany("REPLACE INTO known VALUES (?, ?)", rows)
