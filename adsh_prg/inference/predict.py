"""The table of predictions, a chunk at a time."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from adsh_prg.inference.batches import Chunk, classified
from adsh_prg.inference.drift import warning_of_drift
from adsh_prg.inference.predictor import Predictor
from adsh_prg.inference.promise import NO_PROMISE, Promise
from adsh_prg.inference.sorting import Sorter
from adsh_prg.inference.unknown import Unknown
from adsh_prg.progress import logger
from adsh_prg.runs.folder import RunFolder
from adsh_prg.spreadsheet import Cell, Share, table_rows

_COLUMNS = ("path", "label", "confidence")


class Answers(NamedTuple):
    """A chunk's rows of the table."""

    chunk: Chunk
    labels: list[str | None]  # None for an unreadable or an unfamiliar image
    numbers: np.ndarray  # the columns of numbers, with NaN for an unreadable image
    accepted: np.ndarray  # booleans
    flagged: list[str | None]  # the class, or several with "; " between them


def header(predictor: Predictor, unknown: Unknown | None, promise: Promise) -> list[str]:
    last = ["familiarity"] if unknown else []
    if promise.accepted_from is not None:
        last.append("accepted")
    if promise.flagged_from is not None:
        last.append("flagged")
    taken = (*_COLUMNS, *last)
    classes = [f"p({name})" if name.casefold() in taken else name for name in predictor.class_names]
    return [*_COLUMNS, *classes, *last]


def answers(
    predictor: Predictor, chunks: Iterable[Chunk], unknown: Unknown | None, promise: Promise
) -> Iterator[Answers]:
    names = np.array(predictor.class_names, object)
    for chunk in chunks:
        probabilities = chunk.probabilities
        best = names[probabilities.argmax(1)]
        columns = [probabilities.max(1), probabilities]
        if unknown:
            columns.append(unknown.familiarity(predictor, chunk.inputs, probabilities))
            best[columns[-1] < unknown.cutoff] = None
        values = np.column_stack(columns)
        labels, flagged = np.full((2, len(chunk.names)), None)
        numbers = np.full((len(chunk.names), values.shape[1]), np.nan, values.dtype)
        labels[chunk.is_read], numbers[chunk.is_read] = best, values
        accepted = np.zeros(len(chunk.names), bool)
        if promise.accepted_from is not None:
            accepted[chunk.is_read] = promise.accepted(probabilities) & best.astype(bool)
        if promise.flagged_from is not None:
            rows = promise.flagged(probabilities)
            flagged[chunk.is_read] = ["; ".join(names[row]) or None for row in rows]
        yield Answers(chunk, labels.tolist(), numbers, accepted, flagged.tolist())


def write_predictions(
    predictor: Predictor,
    sources: Sequence[str],
    output: Path,
    unknown: Unknown | None = None,
    sorter: Sorter | None = None,
    promise: Promise = NO_PROMISE,
    folder: RunFolder | None = None,
) -> int:
    """Every input gets a row, in order. Returns how many could be read.

    Args:
        folder: Of the run, so that a batch unlike its training images gets a warning.
    """
    count = labeled = accepted = flagged = 0
    chunks = classified(predictor, sources)
    if folder:
        chunks = warning_of_drift(folder, predictor, chunks)
    with table_rows(output) as write:
        write(header(predictor, unknown, promise))
        for found in answers(predictor, chunks, unknown, promise):
            chunk = found.chunk
            for at, name in enumerate(chunk.names):
                write(
                    [name, found.labels[at] or "", *_cells(found, at), *_marks(found, at, promise)]
                )
                if sorter and chunk.root is not None and chunk.is_read[at]:
                    sorter.copy(chunk.root / name, found.labels[at] or "")
            count += len(chunk.inputs)
            labeled += len(found.labels) - found.labels.count(None)
            accepted += found.accepted.sum()
            flagged += len(found.flagged) - found.flagged.count(None)
    if unknown:
        unfamiliar = count - labeled
        logger.info(f"{unfamiliar:,} have a familiarity below {unknown.cutoff:.3f}, and no label.")
    if promise.accepted_from is not None:
        logger.info(f"{accepted:,} of {count:,} answers are accepted.")
    if promise.flagged_from is not None:
        logger.info(f"{flagged:,} of {count:,} images are flagged.")
    return count


def _marks(found: Answers, at: int, promise: Promise) -> Iterator[str]:
    if promise.accepted_from is not None:
        yield "yes" if found.accepted[at] else ""
    if promise.flagged_from is not None:
        yield found.flagged[at] or ""


def _cells(found: Answers, at: int) -> Iterable[Cell]:
    numbers = found.numbers[at].tolist()
    return map(Share, numbers) if found.chunk.is_read[at] else [""] * len(numbers)
