"""Writes that leave the old file or the new one, and never half of either."""

import contextlib
import json
import os
import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from adsh_prg.errors import UserError


@contextlib.contextmanager
def replacing(path: Path, mode: str = "wb", **options: Any) -> Iterator[IO[Any]]:
    """Each writer has a draft of its own, so the last to finish leaves its file whole."""
    draft = path.with_name(f".{path.name[:100]}.{secrets.token_hex(6)}.draft")
    try:
        with open(draft, mode, **options) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def check_output(path: str | Path, overwrite: bool) -> Path:
    """Fails before the work is done, rather than after."""
    path = Path(path).expanduser()
    if path.exists() and not path.is_file():
        raise UserError(f"{path} is no ordinary file; give a file's name")
    if path.exists() and not overwrite:
        raise UserError(f"{path} exists; pass --overwrite to replace it")
    if not path.parent.is_dir():
        raise UserError(f"the folder {path.parent} does not exist")
    return path


def write_json(path: Path, value: Any, indent: int | None = 2) -> None:
    with replacing(path) as file:
        file.write(json.dumps(value, indent=indent, allow_nan=False).encode() + b"\n")
