"""The table of predictions, a chunk at a time."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from adsh_prg.data.dataset import Inputs
from adsh_prg.errors import UserError
from adsh_prg.inference.batches import Chunk, classified
from adsh_prg.inference.predictor import Predictor
from adsh_prg.inference.sorting import Sorter
from adsh_prg.models.scaling import Whitened
from adsh_prg.probe.questions.familiarity import References
from adsh_prg.progress import logger
from adsh_prg.runs.folder import RunFolder
from adsh_prg.spreadsheet import Share, table_rows

DEFAULT_KEEP = 0.95
_COLUMNS = ("path", "label", "confidence")


class Unknown(NamedTuple):
    """Examples that are less familiar than the cut-off get no label."""

    references: References
    cutoff: float

    @classmethod
    def of(cls, folder: RunFolder, keep: float = DEFAULT_KEEP) -> Self:
        if not (arrays := folder.read_arrays("references")):
            raise UserError(
                f"--unknown needs references.npz, which {folder.path} lacks; run `adsh-prg fit` "
                "on the same images and labels, and use that run"
            )
        references = References(**arrays)
        return cls(references, references.cutoff(keep))

    def familiarity(self, predictor: Predictor, inputs: Inputs, probs: np.ndarray) -> np.ndarray:
        assert isinstance(predictor.scaling, Whitened)
        return self.references.familiarity(predictor.scaling, inputs, np.log(probs + 1e-37))


class Answers(NamedTuple):
    """A chunk's rows of the table."""

    chunk: Chunk
    labels: list[str | None]  # None for an unreadable or an unfamiliar image
    numbers: np.ndarray  # the other columns, with NaN for an unreadable image


def header(predictor: Predictor, unknown: Unknown | None) -> list[str]:
    last = ["familiarity"] if unknown else []
    taken = (*_COLUMNS, *last)
    classes = [f"p({name})" if name.casefold() in taken else name for name in predictor.class_names]
    return [*_COLUMNS, *classes, *last]


def answers(
    predictor: Predictor, chunks: Iterable[Chunk], unknown: Unknown | None
) -> Iterator[Answers]:
    for chunk in chunks:
        probabilities = chunk.probabilities
        best = np.array(predictor.class_names, object)[probabilities.argmax(1)]
        columns = [probabilities.max(1), probabilities]
        if unknown:
            columns.append(unknown.familiarity(predictor, chunk.inputs, probabilities))
            best[columns[-1] < unknown.cutoff] = None
        values = np.column_stack(columns)
        labels = np.full(len(chunk.names), None)
        numbers = np.full((len(chunk.names), values.shape[1]), np.nan, values.dtype)
        labels[chunk.is_read], numbers[chunk.is_read] = best, values
        yield Answers(chunk, labels.tolist(), numbers)


def write_predictions(
    predictor: Predictor,
    sources: Sequence[str],
    output: Path,
    unknown: Unknown | None = None,
    sorter: Sorter | None = None,
) -> int:
    """Every input gets a row, in order. Returns how many could be read."""
    count = unfamiliar = 0
    with table_rows(output) as write:
        write(header(predictor, unknown))
        for chunk, labels, numbers in answers(predictor, classified(predictor, sources), unknown):
            rows = zip(chunk.names, chunk.is_read, labels, numbers, strict=True)
            for name, is_read, label, values in rows:
                if not is_read:
                    write([name, "", *[""] * len(values)])
                    continue
                write([name, label or "", *map(Share, values.tolist())])
                if sorter and chunk.root is not None:
                    sorter.copy(chunk.root / name, label or "")
                count += 1
                if label is None:
                    unfamiliar += 1
    if unknown:
        logger.info(f"{unfamiliar:,} have a familiarity below {unknown.cutoff:.3f}, and no label.")
    return count
