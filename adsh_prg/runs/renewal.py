"""Replaces a run by a new one, so that a reader or a crash always finds one of them whole.

The new run grows in a hidden draft. One rename makes it the current one, and it is read from
there until its files have been copied into place.
"""

import contextlib
import secrets
import shutil
from collections.abc import Iterator
from pathlib import Path

from adsh_prg.runs.folder import RunFolder
from adsh_prg.runs.ownership import READY, run_files

_DRAFT = ".adsh_prg_draft-"


def draft_in(folder: Path) -> Path:
    return folder / f"{_DRAFT}{secrets.token_hex(6)}"


def current(folder: Path) -> Path:
    return folder / READY if (folder / READY).is_dir() else folder


def home_of(path: Path) -> Path:
    """The run folder, for a path that may be its draft or its run that is ready."""
    return path.parent if path.name == READY or path.name.startswith(_DRAFT) else path


def stamp(folder: Path) -> object:
    """It changes whenever a new run takes the place of the old one."""
    with contextlib.suppress(OSError):
        return current(folder), (current(folder) / "config.json").stat().st_mtime_ns
    return None


@contextlib.contextmanager
def renewing(folder: Path, draft: Path) -> Iterator[None]:
    with RunFolder(folder).locked():
        _settle(folder)
        draft.mkdir()
        try:
            yield
            draft.rename(folder / READY)
        finally:
            _settle(folder)


def _settle(folder: Path) -> None:
    if (ready := folder / READY).is_dir():
        for path in run_files(folder):
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink()
        with contextlib.suppress(OSError):  # It is missing, or holds something of the user's.
            (folder / "checkpoints").rmdir()
        shutil.copytree(ready, folder, dirs_exist_ok=True)
        ready.rename(draft_in(folder))
    for draft in folder.glob(f"{_DRAFT}*"):
        shutil.rmtree(draft)
