"""Classifies files into a CSV, a chunk at a time."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from adsh_prg.data.dataset import Inputs
from adsh_prg.errors import UserError
from adsh_prg.features.familiarity import References
from adsh_prg.inference.batches import classified
from adsh_prg.inference.predictor import Predictor
from adsh_prg.inference.sorting import Sorter
from adsh_prg.progress import logger
from adsh_prg.runs.folder import RunFolder
from adsh_prg.spreadsheet import Share, table_rows

_COLUMNS = ("path", "label", "confidence")


class Unknown(NamedTuple):
    """Examples that are less familiar than the cut-off get no label."""

    references: References
    cutoff: float

    @classmethod
    def of(cls, folder: RunFolder, keep: float) -> Self:
        if not (arrays := folder.read_arrays("references")):
            raise UserError(
                f"--unknown needs references.npz, which {folder.path} lacks; run `adsh-prg fit` "
                "on the same images and labels, and use that run"
            )
        references = References(**arrays)
        return cls(references, references.cutoff(keep))

    def familiarity(self, predictor: Predictor, inputs: Inputs, probs: np.ndarray) -> np.ndarray:
        return self.references.familiarity(predictor.scaling, inputs, np.log(probs + 1e-37))


def write_predictions(
    predictor: Predictor,
    sources: Sequence[str],
    output: Path,
    unknown: Unknown | None = None,
    sorter: Sorter | None = None,
) -> int:
    """Every input gets a row, in order. Returns how many could be read."""
    classes, last = predictor.class_names, ["familiarity"] * bool(unknown)
    class_columns = [f"p({n})" if n.casefold() in (*_COLUMNS, *last) else n for n in classes]
    header, count, unfamiliar = [*_COLUMNS, *class_columns, *last], 0, 0
    with table_rows(output) as write:
        write(header)
        for chunk in classified(predictor, sources):
            values = chunk.probabilities
            if unknown:
                familiarity = unknown.familiarity(predictor, chunk.inputs, values)
                values = np.column_stack([values, familiarity])
            rows = iter(values)
            for name, is_read in zip(chunk.names, chunk.is_read, strict=True):
                if not is_read:
                    write([name, *[""] * len(header[1:])])
                    continue
                shares = list(map(Share, next(rows).tolist()))
                best = int(np.argmax(shares[: len(classes)]))
                label = "" if unknown and shares[-1] < unknown.cutoff else classes[best]
                write([name, label, shares[best], *shares])
                if sorter and chunk.root is not None:
                    sorter.copy(chunk.root / name, label)
                count, unfamiliar = count + 1, unfamiliar + (not label)
    if unknown:
        logger.info(f"{unfamiliar:,} have a familiarity below {unknown.cutoff:.3f}, and no label.")
    return count
