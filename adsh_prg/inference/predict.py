"""Classifies files into a CSV, a chunk at a time."""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from adsh_prg.data.folders.image_store import decode_chunks
from adsh_prg.data.folders.listing import list_images
from adsh_prg.data.images import UnreadableImage
from adsh_prg.errors import UserError
from adsh_prg.inference.predictor import Predictor
from adsh_prg.progress import logger, progress_bar
from adsh_prg.spreadsheet import csv_rows

_COLUMNS = ("path", "label", "confidence")

Prediction = tuple[str, np.ndarray | None]  # None for an unreadable image


def write_predictions(predictor: Predictor, sources: Sequence[str], output: Path) -> int:
    """Every input gets a row, in order. Returns how many got a class."""
    for source in sources:
        if not Path(source).exists():
            raise UserError(f"{source} does not exist")
    is_array = len(sources) == 1 and sources[0].lower().endswith(".npy")
    predictions = _of_array(predictor, sources[0]) if is_array else _of_files(predictor, sources)
    class_columns = [f"p({n})" if n.casefold() in _COLUMNS else n for n in predictor.class_names]
    count = 0
    with csv_rows(output) as write:
        write([*_COLUMNS, *class_columns])
        for name, probs in predictions:
            if probs is None:
                write([name, "", "", *[""] * len(class_columns)])
                continue
            shares = [f"{share:.6f}" for share in probs.tolist()]
            best = int(probs.argmax())
            write([name, predictor.class_names[best], shares[best], *shares])
            count += 1
        if not count:
            raise UserError("none of the images could be read")
    return count


def _of_array(predictor: Predictor, path: str) -> Iterator[Prediction]:
    try:
        inputs = np.lib.format.open_memmap(path, "r")
    except ValueError as error:
        raise UserError(f"{path} is not a plain .npy array ({error})") from error
    rows = itertools.chain.from_iterable(predictor.probabilities_of_array(path, inputs))
    return ((str(number), probs) for number, probs in enumerate(rows))


def _of_files(predictor: Predictor, sources: Sequence[str]) -> Iterator[Prediction]:
    root, names = _listing(sources)
    remaining = iter(names)
    with progress_bar(len(names), "image") as bar:
        for chunk in decode_chunks((root / name for name in names), predictor.frame):
            images = np.array([image for image in chunk if isinstance(image, np.ndarray)])
            rows = itertools.chain.from_iterable(predictor.probabilities(images))
            for image, name in zip(chunk, remaining, strict=False):
                if isinstance(image, UnreadableImage):
                    logger.warning(f"{root / name} gets no class: {image}")
                    yield name, None
                else:
                    yield name, next(rows)
            bar.update(len(chunk))


def _listing(sources: Sequence[str]) -> tuple[Path, list[str]]:
    """The paths of one folder are relative to it, as in a label file; others stay as given."""
    if len(sources) == 1 and Path(sources[0]).is_dir():
        return Path(sources[0]), list_images(Path(sources[0]))
    names = []
    for source in sources:
        path = Path(source)
        names += [str(path / name) for name in list_images(path)] if path.is_dir() else [source]
    return Path(), names
