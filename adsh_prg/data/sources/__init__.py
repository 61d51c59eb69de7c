"""Reads `data.source`, whichever kind it is."""

from collections.abc import Callable, Sequence
from pathlib import Path

from adsh_prg.data.cache import cache_root
from adsh_prg.data.dataset import Dataset
from adsh_prg.data.folders.image_store import ImageStore, Store
from adsh_prg.data.folders.label_sources import Labelling
from adsh_prg.data.folders.survey import FindDecisions, Survey
from adsh_prg.data.images.frame import DEFAULT_SIDE, Frame
from adsh_prg.data.labels.columns import Columns
from adsh_prg.data.settings import read_conditions, read_renames
from adsh_prg.data.sources.digits import load_digits
from adsh_prg.data.sources.folder import load_folder
from adsh_prg.data.sources.npz import load_npz
from adsh_prg.data.sources.parquet.files import HUB, is_parquet
from adsh_prg.data.sources.tfds import load_tfds
from adsh_prg.errors import UserError

_TFDS = "tfds:"


def load_dataset(
    source: str,
    labels: Sequence[str] = (),
    *,
    further: Sequence[str] = (),
    subfolders: str = "auto",
    path_column: str = "",
    label_column: str = "",
    group_column: str = "",
    split_column: str = "",
    where: Sequence[str] = (),
    exclude: Sequence[str] = (),
    rename: Sequence[str] = (),
    meant: Sequence[str] = (),
    corrections: str = "",
    height: int = 0,
    width: int = 0,
    channels: int = 0,
    fit: str = "stretch",
    window: Sequence[float] = (),
    cache_dir: str = "",
    archive: str = "",
    default_side: int = DEFAULT_SIDE,
    store: Store | None = None,
    needs_labels: bool = True,
    find_decisions: FindDecisions | None = None,
    classes: Sequence[str] = (),
    descriptions: Sequence[str] = (),
    names_count: bool = False,
    observe: Callable[[Survey], object] | None = None,
    settled_files: Sequence[str] = (),
) -> Dataset:
    """Takes the fields of `config.data`, and fills the cache on first use.

    A `store` gives a folder's inputs in place of its pixels, and `find_decisions` has the last
    word on its labels.
    """
    cache, path = cache_root(cache_dir), Path(source).expanduser()
    frame = Frame.asked(height, width, channels, fit, window)
    columns = Columns(path_column, label_column, group_column, split_column)
    if not source:
        raise UserError("data.source is not set: give --config.data.source=FOLDER")
    for_folders = {
        "data.labels and its columns are": labels or corrections or any(columns),
        "class names are": classes,
        "data.where, exclude and rename are": where or exclude or rename,
        "further folders of photos are": further,
    }
    if is_parquet(source):
        from adsh_prg.data.sources.parquet import loading

        needs_files = store or labels or corrections or classes or further or meant
        if not (needs_files or where or exclude or rename or group_column or split_column):
            return loading.load_parquet(source, cache, columns, frame, default_side)
        path = loading.unpacked(source, cache, columns)
        labels = [str(path / loading.TRAINING_LABELS), *labels]
        columns = columns._replace(path="", label="")  # Those were of the Parquet files.
    elif is_name(source) or path.is_file():
        for subject in filter(for_folders.get, for_folders):
            raise UserError(f"{subject} for a folder of photos, not for {source}")
    if source == "digits":
        return load_digits(cache, frame)
    if source.startswith(_TFDS):
        return load_tfds(source.removeprefix(_TFDS), cache, frame, archive, meant)
    if path.is_dir():
        files = [Path(file).expanduser() for file in labels]
        corrected = Path(corrections).expanduser() if corrections else None
        described = dict(zip(classes, descriptions or classes, strict=True))
        labelling = Labelling(
            files,
            columns,
            corrected,
            is_optional=not needs_labels,
            find_decisions=find_decisions,
            classes=described,
            names_count=names_count,
            where=read_conditions(where),
            renames=read_renames(rename),
            exclude=exclude,
            meant=meant,
            further=further,
            subfolders=subfolders,
            observe=observe,
            settled_files=[Path(file) for file in settled_files],
        )
        return load_folder(path, store or ImageStore(cache), frame, default_side, labelling)
    if path.is_file() and path.suffix.lower() == ".npz":
        return load_npz(path, cache, frame)
    problem = "is of no known kind" if path.exists() else "does not exist"
    raise UserError(
        f"data.source {source} {problem}; give a folder, an .npz, a .parquet, hf:OWNER/NAME, "
        "tfds:NAME or digits"
    )


def is_name(source: str) -> bool:
    return source == "digits" or source.startswith((_TFDS, HUB))


def has_photos(source: str) -> bool:
    """Whether its images are files, or can be unpacked as such."""
    is_folder = bool(source) and not is_name(source) and Path(source).expanduser().is_dir()
    return is_folder or is_parquet(source)
