"""The images or rows that a command is given, as a model's inputs, a chunk at a time."""

import mmap
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from adsh_prg.data.dataset import Rows
from adsh_prg.data.folders.listing import list_sources
from adsh_prg.errors import UserError
from adsh_prg.inference.predictor import Predictor
from adsh_prg.progress import logger

_IMAGES_AT_ONCE = 256


class Chunk(NamedTuple):
    root: Path | None  # None where there are no files
    names: Sequence[str]
    is_read: np.ndarray
    inputs: Rows | np.ndarray  # of those that were read
    probabilities: np.ndarray  # likewise


def is_array(sources: Sequence[str]) -> bool:
    return len(sources) == 1 and sources[0].lower().endswith(".npy")


def classified(predictor: Predictor, sources: Sequence[str]) -> Iterator[Chunk]:
    """Folders and files, or one .npy."""
    if is_array(sources):
        return _of_array_file(predictor, sources[0])
    return classified_files(predictor, *list_sources(sources))


def classified_files(predictor: Predictor, root: Path, names: Sequence[str]) -> Iterator[Chunk]:
    start = count = 0
    for read in predictor.inputs_of_files(root, names):
        own, is_read = names[start : start + len(read.rows)], read.rows >= 0
        for at, reason in read.failures.items():
            logger.warning(f"{root / own[at]} gets no class: {reason}")
        for at, note in read.notes.items():
            logger.warning(f"{root / own[at]}: {note}")
        inputs = Rows(read.inputs, read.rows[is_read])
        yield Chunk(root, own, is_read, inputs, _probabilities(predictor, inputs))
        start, count = start + len(own), count + len(inputs)
    if not count:
        raise UserError("none of the images could be read")


def classified_array(predictor: Predictor, name: str, array: np.ndarray) -> Iterator[Chunk]:
    return _numbered(predictor, predictor.inputs_of_array(name, array))


def classified_images(predictor: Predictor, images: Sequence[Image.Image]) -> Iterator[Chunk]:
    starts = range(0, len(images), _IMAGES_AT_ONCE)
    parts = (images[start : start + _IMAGES_AT_ONCE] for start in starts)
    return _numbered(predictor, map(predictor.inputs_of_images, parts))


def _of_array_file(predictor: Predictor, path: str) -> Iterator[Chunk]:
    try:
        array = np.lib.format.open_memmap(path, "r")
    except ValueError as error:
        raise UserError(f"{path} is not a plain .npy array ({error})") from error
    for chunk in classified_array(predictor, path, array):
        yield chunk
        if isinstance(array.base, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
            array.base.madvise(mmap.MADV_DONTNEED)  # or all that was read would count as in use


def _numbered(predictor: Predictor, parts: Iterable[np.ndarray]) -> Iterator[Chunk]:
    """Inputs without files are named by their positions."""
    start = 0
    for inputs in parts:
        names = [str(start + offset) for offset in range(len(inputs))]
        is_read = np.ones(len(inputs), bool)
        yield Chunk(None, names, is_read, inputs, _probabilities(predictor, inputs))
        start += len(inputs)


def _probabilities(predictor: Predictor, inputs: Rows | np.ndarray) -> np.ndarray:
    none = np.zeros((0, len(predictor.class_names)), np.float32)
    return np.concatenate([none, *predictor.probabilities(inputs)])
