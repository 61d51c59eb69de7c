"""Locks that end with their process. Where a file system has none, the work goes on without."""

import contextlib
import errno
import functools
import secrets
from pathlib import Path

import filelock

from adsh_prg.progress import logger

# Lustre without its flock option, and NFS without its lock daemon.
_UNSUPPORTED = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)


def locked(path: Path, wait: bool = True) -> contextlib.AbstractContextManager[object]:
    """Raises `TimeoutError` on entry if the lock is taken and it may not `wait`."""
    return _lock(path, wait) if can_lock(path.parent) else contextlib.nullcontext()


def exclusive(path: Path) -> contextlib.AbstractContextManager[object]:
    """For what several processes of one run all write. Without locks, a marker file stands in."""
    if can_lock(path.parent):
        return _lock(path, wait=True)
    marker = path.with_suffix(".busy")
    if marker.exists():
        logger.warning(f"waiting for {marker}; if no other process is at work, delete it")
    return filelock.SoftFileLock(marker)


@functools.cache
def can_lock(folder: Path) -> bool:
    probe = folder / f".{secrets.token_hex(6)}.lock"
    try:
        with _lock(probe, wait=False):
            return True
    except OSError as error:
        if error.errno not in _UNSUPPORTED:
            raise
        logger.warning(f"{folder} has no file locks, so start only one command on it at a time")
        return False
    finally:
        probe.unlink(missing_ok=True)  # Windows deletes no file that is still open.


def _lock(path: Path, wait: bool) -> filelock.BaseFileLock:
    # The fallback, a marker file, would outlive a killed run and keep it from resuming.
    return filelock.FileLock(path, blocking=wait, fallback_to_soft=False)
