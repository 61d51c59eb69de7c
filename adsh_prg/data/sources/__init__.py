"""Reads `data.source`, whichever kind it is."""

from collections.abc import Sequence
from pathlib import Path

from adsh_prg.data.cache import cache_root
from adsh_prg.data.dataset import Dataset
from adsh_prg.data.images import Frame
from adsh_prg.data.sources.digits import load_digits
from adsh_prg.data.sources.folder import load_folder
from adsh_prg.data.sources.npz import load_npz
from adsh_prg.data.sources.tfds import load_tfds
from adsh_prg.errors import UserError

_TFDS = "tfds:"


def load_dataset(
    source: str,
    labels: Sequence[str] = (),
    group_column: str = "",
    height: int = 0,
    width: int = 0,
    channels: int = 0,
    fit: str = "stretch",
    cache_dir: str = "",
    archive: str = "",
    default_side: int | None = None,
) -> Dataset:
    """Takes the fields of `config.data`, and fills the cache on first use."""
    cache = cache_root(cache_dir)
    frame = Frame(height or width, width or height, channels, fit)
    path = Path(source).expanduser()
    if not source:
        raise UserError("data.source is not set: give --config.data.source=FOLDER")
    if (labels or group_column) and (_is_name(source) or path.is_file()):
        raise UserError(f"data.labels and data.group_column are for a folder, not for {source}")
    if source == "digits":
        return load_digits(cache, frame)
    if source.startswith(_TFDS):
        return load_tfds(source.removeprefix(_TFDS), cache, frame, archive)
    if path.is_dir():
        label_files = [Path(file).expanduser() for file in labels]
        return load_folder(path, cache, frame, label_files, group_column, default_side)
    if path.is_file() and path.suffix.lower() == ".npz":
        return load_npz(path, cache, frame)
    problem = "is no folder and no .npz file" if path.exists() else "does not exist"
    raise UserError(f"data.source {source} {problem}; give a folder, an .npz, tfds:NAME or digits")


def _is_name(source: str) -> bool:
    return source == "digits" or source.startswith(_TFDS)
