"""Locks that end with their process. Where a file system has none, a marker file stands in."""

import contextlib
import errno
import functools
import secrets
from collections.abc import Iterator
from pathlib import Path

import filelock

from adsh_prg.progress import logger

# Lustre without its flock option, and NFS without its lock daemon.
_UNSUPPORTED = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)
_SILENT_SECONDS = 5


@contextlib.contextmanager
def locked(path: Path, wait: bool = True) -> Iterator[None]:
    """Raises `TimeoutError` on entry if the lock is taken and it may not `wait`."""
    if can_lock(path.parent):
        with _lock(path, wait):
            yield
        return
    # The marker of a killed process is taken over on the same host, and on no other.
    marker = filelock.SoftFileLock(_marker_of(path))
    try:
        marker.acquire(timeout=_SILENT_SECONDS if wait else 0)
    except TimeoutError:
        if not wait:
            raise
        logger.warning(f"waiting for another process{advice_on_marker(path)}")
        marker.acquire()
    try:
        yield
    finally:
        marker.release()


def advice_on_marker(path: Path) -> str:
    """The end of a message about this lock, if a marker file stands in for it."""
    marker = _marker_of(path)
    return f"; if none is at work, delete {marker}" if marker.exists() else ""


def _marker_of(path: Path) -> Path:
    return path.with_suffix(".busy")


@functools.cache
def can_lock(folder: Path) -> bool:
    probe = folder / f".{secrets.token_hex(6)}.lock"
    try:
        with _lock(probe, wait=False):
            return True
    except OSError as error:
        if error.errno not in _UNSUPPORTED:
            raise
        return False
    finally:
        probe.unlink(missing_ok=True)  # Windows deletes no file that is still open.


def _lock(path: Path, wait: bool) -> filelock.BaseFileLock:
    return filelock.FileLock(path, blocking=wait, fallback_to_soft=False)
