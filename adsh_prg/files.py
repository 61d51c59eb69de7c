"""Writes that leave the old file or the new one, and never half of either."""

import contextlib
import json
import mimetypes
import os
import re
import secrets
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, Any

from adsh_prg.errors import UserError

# In a run folder. They hold a person's labels, and outlive each model.
REVIEW_TABLE, JOURNAL = "review.csv", "label_journal.jsonl"
KNOWN_PHOTOS = "known_photos.npz"  # their features, which also outlive each model
_DATA_FORMATS = (  # beyond those that Python knows
    ".xlsx .xlsm .ods .numbers .parquet .feather .jsonl .yaml .sqlite .db .npy .npz .pkl .pickle "
    ".joblib .onnx .pt .pth .ckpt .safetensors .keras .hdf5 .pb .tflite .mlmodel .gguf .jax"
)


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


def check_output(path: str | Path, overwrite: bool, suffixes: Sequence[str]) -> Path:
    """Fails before the work is done. An extension is one of `suffixes`, or that of no format."""
    path = Path(path).expanduser()
    known = {
        *mimetypes.MimeTypes().types_map[True],
        *mimetypes.encodings_map,
        *_DATA_FORMATS.split(),
    }
    if path.suffix.lower() in known - set(suffixes):
        raise UserError(f"{path} would be no {path.suffix} file; use {' or '.join(suffixes)}")
    if path.exists() and not path.is_file():
        raise UserError(f"{path} is no ordinary file; give a file's name")
    real = path.resolve()
    if real.name.casefold() in (REVIEW_TABLE, JOURNAL) and real.with_name("config.json").exists():
        raise UserError(f"{path} is where a run keeps its labels; choose another name")
    if path.exists() and not overwrite:
        raise UserError(f"{path} exists; pass --overwrite to replace it")
    if not path.parent.is_dir():
        raise UserError(f"the folder {path.parent} does not exist")
    return path


def stamp_of(path: Path) -> tuple[int, ...] | None:
    """It changes whenever the file does. None if there is no such file."""
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def require_local(folder: str | Path, name: str, advice: str = "") -> None:
    """`Path` would take gs://bucket for a local folder called "gs:". One letter is a drive."""
    if found := re.match(r"([a-zA-Z][\w+]+):[/\\]", str(folder)):
        raise UserError(f"{name} must be a local folder, not a {found[1]}:// address{advice}")


def write_json(path: Path, value: Any, indent: int | None = 2) -> None:
    with replacing(path) as file:
        file.write(json.dumps(value, indent=indent, allow_nan=False).encode() + b"\n")
