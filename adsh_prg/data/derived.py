"""Keeps what takes long to derive from a large set of features, between processes."""

import contextlib
import hashlib
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from adsh_prg.files import replacing

LEAST_EXAMPLES = 5000  # Fewer are quicker to derive from again.
_VERSION = 1
_MOST_KEPT = 16  # of each kind


def kept(folder: Path, key: object, derive: Callable[[], dict[str, Any]]) -> dict[str, np.ndarray]:
    """The arrays for this `key`, whose `repr` must say all that they depend on."""
    file = folder / f"v{_VERSION}-{hashlib.sha256(repr(key).encode()).hexdigest()[:32]}.npz"
    missing_or_damaged = OSError, ValueError, EOFError, zipfile.BadZipFile
    with contextlib.suppress(*missing_or_damaged), open(file, "rb") as opened:
        return dict(np.load(opened))
    arrays = derive()
    with contextlib.suppress(OSError):  # With a full or read-only cache, it is derived again.
        folder.mkdir(parents=True, exist_ok=True)
        with replacing(file) as opened:
            np.savez(opened, **arrays)
        for old in sorted(folder.glob("v*-*.npz"), key=lambda x: x.stat().st_mtime)[:-_MOST_KEPT]:
            old.unlink()
    return arrays
