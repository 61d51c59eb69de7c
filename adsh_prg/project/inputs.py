"""The forms in which Python hands a project its labels and its images."""

import contextlib
import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from adsh_prg.data.folders.listing import list_sources
from adsh_prg.data.labels.class_list import ClassList, class_fields, read_class_list
from adsh_prg.data.labels.own_rows import AS_WRITTEN, Standing, describe_guesses, standing_of
from adsh_prg.data.sources.settings import DataSettings
from adsh_prg.errors import UserError
from adsh_prg.inference import batches
from adsh_prg.inference.predictor import Predictor
from adsh_prg.progress import logger
from adsh_prg.project.given_tables import keep_table
from adsh_prg.project.settings import Given
from adsh_prg.runs.record import Record
from adsh_prg.schema import Values
from adsh_prg.spreadsheet import Table, write_table


def is_path(value: Any) -> bool:
    return isinstance(value, str | os.PathLike)


def is_frame(value: Any) -> bool:
    return hasattr(value, "columns")


def given(
    folder: Path,
    record: Record | None,
    photos: Any,
    labels: Any,
    classes: Any,
    encoder: Any,
    overrides: Values | None,
) -> Given:
    """From the arguments of `Project`, which are None where they are not given."""
    values, further = dict(overrides or {}), list[str]()
    if photos is not None:
        if not (folders := [photos] if is_path(photos) else list(photos)):
            raise UserError("photos is an empty list; give a folder")
        values["data.source"], *further = map(os.fspath, folders)
    if encoder is not None:
        values["encoder.name"] = ",".join(map(str, [encoder] if is_path(encoder) else encoder))
    if classes is not None:
        values |= class_fields(class_list(classes))
    if labels is None:
        return Given.read(values, (), further)
    if is_path(labels):
        return Given.read(values, [os.fspath(labels)], further)
    if isinstance(labels, list | tuple) and all(map(is_path, labels)):
        return Given.read(values, [os.fspath(file) for file in labels] or [""], further)
    Given.read(values)  # A mistake shows before the table is written.
    earlier = record.inputs.data.labels if record else ()
    files = keep_table(folder, label_table(labels), earlier)
    return Given.read({"data.labels": files, **values}, files[-1:], further)


def label_table(labels: Any) -> Table:
    """The columns of a DataFrame as text, or those that a mapping from path to label stands for."""
    if not is_frame(labels):
        if not hasattr(labels, "items"):
            raise UserError(
                "labels must be a mapping from path to label, or a DataFrame with those columns, "
                f"not {type(labels).__name__}"
            )
        pairs = list(labels.items())
        labels = {"path": [path for path, _ in pairs], "label": [label for _, label in pairs]}
    return {str(name): [_as_text(cell) for cell in column] for name, column in labels.items()}


def labels_by_path(labels: Any) -> tuple[dict[str, str], dict[str, str]]:
    """The labels that are said now, and those that a table of ours only repeats.

    An empty label takes a photo's away. A DataFrame's empty cells only say nothing.
    """
    table, said, repeated = label_table(labels), dict[str, str](), dict[str, str]()
    for column in ("path", "label"):
        if column not in table:
            raise UserError(f"the DataFrame has no column {column!r} among {list(table)}")
    guessed = 0
    for at, (path, label) in enumerate(zip(table["path"], table["label"], strict=True)):
        if not label and not isinstance(labels, Mapping):
            continue
        standing = standing_of(label, {name: column[at] for name, column in table.items()}.get)
        if standing is Standing.GUESSED:
            guessed += 1
        elif standing is Standing.REPEATED:
            repeated[path] = label
        elif said.setdefault(path, label) != label:
            raise UserError(f"{path!r} is given two labels, {said[path]!r} and {label!r}")
    if guessed and not (said and AS_WRITTEN in table):
        logger.warning(describe_guesses(guessed))
    return said, repeated


@contextlib.contextmanager
def label_files(labels: Any) -> Iterator[list[Path]]:
    """A table is written to a file for the while, so that it is read by the same rules."""
    if labels is None or is_path(labels) or isinstance(labels, list | tuple):
        yield [Path(file).expanduser() for file in ([labels] if is_path(labels) else labels or ())]
        return
    with tempfile.TemporaryDirectory() as scratch:
        write_table(Path(scratch, "labels.csv"), label_table(labels))
        yield [Path(scratch, "labels.csv")]


def class_list(classes: Any) -> ClassList:
    if is_path(classes):
        return read_class_list(os.fspath(classes))
    if is_frame(classes):
        table = label_table(classes)
        if "label" not in table:
            raise UserError(f"the DataFrame has no column 'label' among {list(table)}")
        return list(zip(table["label"], table.get("description", [""] * len(classes)), strict=True))
    if isinstance(classes, Mapping):
        return [(_as_text(name), _as_text(description)) for name, description in classes.items()]
    return [(_as_text(name), "") for name in classes]


def classified(predictor: Predictor, images: Any, own: DataSettings) -> Iterator[batches.Chunk]:
    """Paths that do not exist as they are given may be those of the project's `own` photos."""
    if is_frame(images):
        images = images["path"] if "path" in images.columns else images.to_numpy()
    if isinstance(images, np.ndarray) and images.dtype.kind not in "OUS":
        return batches.classified_array(predictor, "the array", images)
    items = _as_list(images)
    if all(isinstance(item, Image.Image) for item in items):
        return batches.classified_images(predictor, items)
    paths = _as_paths(items, "paths, PIL images or one array")
    if _are_own(own, paths):
        return batches.classified_files(predictor, own.photo_folder, paths)
    return batches.classified(predictor, paths)


def files_of(images: Any, own: DataSettings) -> tuple[Path, list[str]]:
    """As `classified`, for files alone: a folder, and their paths from it."""
    has_paths = is_frame(images) and "path" in images.columns
    paths = _as_paths(_as_list(images["path"] if has_paths else images), "paths")
    return (own.photo_folder, paths) if _are_own(own, paths) else list_sources(paths)


def _as_list(images: Any) -> list[Any]:
    items = [images] if is_path(images) or not isinstance(images, Iterable) else list(images)
    if not items:
        raise UserError("no images were given")
    return items


def _as_paths(items: Sequence[Any], allowed: str) -> list[str]:
    for at, item in enumerate(items):
        if not is_path(item):
            raise UserError(f"give {allowed}; item {at} is of type {type(item).__name__}")
    return [os.path.expanduser(item) for item in items]


def _are_own(own: DataSettings, paths: Sequence[str]) -> bool:
    if any(map(os.path.exists, paths)):
        return False
    photos = own.photo_folder
    return all((photos / path).is_file() for path in paths)


def _as_text(cell: Any) -> str:
    import pandas

    if np.ndim(cell):
        raise UserError(f"a photo has one label, not {cell!r}")
    if pandas.isna(cell):
        return ""
    # In a column with empty cells, pandas turns 3 into 3.0.
    if isinstance(cell, float | np.floating) and cell.is_integer():
        return str(int(cell))
    return str(cell)
