"""Classifies files into a CSV, a chunk at a time."""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from adsh_prg.data.folders.listing import list_sources
from adsh_prg.errors import UserError
from adsh_prg.inference.predictor import Predictor
from adsh_prg.spreadsheet import Share, table_rows

_COLUMNS = ("path", "label", "confidence")

Prediction = tuple[str, np.ndarray | None]  # None for an unreadable image


def write_predictions(predictor: Predictor, sources: Sequence[str], output: Path) -> int:
    """Every input gets a row, in order. Returns how many got a class."""
    is_array = len(sources) == 1 and sources[0].lower().endswith(".npy")
    predictions = _of_array(predictor, sources[0]) if is_array else _of_files(predictor, sources)
    class_columns = [f"p({n})" if n.casefold() in _COLUMNS else n for n in predictor.class_names]
    count = 0
    with table_rows(output) as write:
        write([*_COLUMNS, *class_columns])
        for name, probs in predictions:
            if probs is None:
                write([name, "", "", *[""] * len(class_columns)])
                continue
            shares = list(map(Share, probs.tolist()))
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
    root, names = list_sources(sources)
    return zip(names, predictor.probabilities_of_files(root, names), strict=True)
