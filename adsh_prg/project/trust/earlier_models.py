"""The model of each earlier round, kept so that later checks can judge it too."""

import collections
import hashlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from adsh_prg.data.dataset import UNLABELED, Dataset
from adsh_prg.data.splits.checks import training_labels
from adsh_prg.data.splits.lineage import content_mark
from adsh_prg.errors import UserError
from adsh_prg.inference.predictor import Predictor
from adsh_prg.inference.trained import TrainedRun
from adsh_prg.progress import logger
from adsh_prg.runs.folder import RunFolder
from adsh_prg.runs.formats import FORMAT_VERSION, upgraded_notes
from adsh_prg.runs.record import Record

_NOTES = "round_notes"


class EarlierModel(NamedTuple):
    predictor: Predictor
    label_count: int
    learnt: list[str]  # the marks of those examples


def labels_digest(dataset: Dataset) -> str:
    """Of which examples share a training label. Paths, class names and the pool do not count."""
    labels, members = training_labels(dataset), collections.defaultdict(list)
    for row in np.flatnonzero(labels != UNLABELED):
        members[labels[row]].append(content_mark(dataset.train.inputs[row]))
    return hashlib.sha256(json.dumps(sorted(map(sorted, members.values()))).encode()).hexdigest()


def have_same_labels(first: Record, second: Record) -> bool:
    """Whether two runs were trained on the same labels."""
    return first.labels == second.labels or first.data == second.data


class EarlierModels:
    """A file for each, which is written once and never replaced."""

    def __init__(self, run: Path) -> None:
        self._folder = RunFolder(run / "earlier_models")

    def add(self, run: TrainedRun) -> None:
        notes = {
            "format_version": FORMAT_VERSION,
            "record": run.record.content,
            "label_count": sum(run.label_counts),
            "learnt": run.learnt,
        }
        self._folder.path.mkdir(exist_ok=True)
        stem = f"round-{max(self._numbers(), default=0) + 1}"
        arrays = run.predictor.arrays | {_NOTES: np.frombuffer(json.dumps(notes).encode(), "u1")}
        self._folder.write_arrays(stem, arrays)

    def __iter__(self) -> Iterator[EarlierModel]:
        """Oldest first."""
        for number in self._numbers():
            try:
                yield self._read(f"round-{number}")
            except (UserError, KeyError, ValueError) as error:
                logger.warning(f"round-{number}.npz in {self._folder.path} is left out: {error}")

    def _read(self, stem: str) -> EarlierModel:
        arrays = self._folder.read_arrays(stem)
        if _NOTES not in arrays:
            raise UserError("it holds no model")
        notes = upgraded_notes(json.loads(arrays.pop(_NOTES).tobytes()), "it")
        predictor = Predictor(Record.parse(notes["record"], "it"), arrays)
        return EarlierModel(predictor, notes["label_count"], notes["learnt"])

    def _numbers(self) -> list[int]:
        names = (file.stem.removeprefix("round-") for file in self._folder.path.glob("round-*.npz"))
        return sorted(int(name) for name in names if name.isdecimal())
