"""A frozen run's examples as they are now, and what its model, if it has one, makes of them."""

import dataclasses
import functools
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np
from ml_collections import ConfigDict

from adsh_prg.data.dataset import UNLABELED, Dataset
from adsh_prg.data.splits.lineage import Lineage
from adsh_prg.errors import UserError
from adsh_prg.features.graph import Graph
from adsh_prg.inference.predictor import Predictor
from adsh_prg.runs import renewal
from adsh_prg.runs.folder import RunFolder
from adsh_prg.runs.ownership import CORRECTIONS
from adsh_prg.runs.record import Record
from adsh_prg.runs.saved import SavedRun, check_overrides, config_for_prediction
from adsh_prg.training.assembly.data import choose_split, load_data, make_graph


def frozen_record(path: str | Path) -> Record | None:
    """None for a run that has no graph of features."""
    record = Record.require(RunFolder(renewal.current(Path(path).expanduser())))
    return record if record.config.graph.neighbors else None


@dataclasses.dataclass(frozen=True)
class Collection:
    folder: Path
    config: ConfigDict
    dataset: Dataset
    predictor: Predictor | None

    @classmethod
    def open(cls, path: str | Path, overrides: Mapping[str, Any] | None = None) -> Self:
        folder, overrides = Path(path).expanduser(), dict(overrides or {})
        if not (record := frozen_record(folder)):
            raise UserError(
                f"{folder} was not trained on frozen features, which this needs; run "
                "`adsh-prg fit` on the same images and labels, and use that run"
            )
        check_overrides(overrides)
        if (folder / CORRECTIONS).is_file():
            overrides.setdefault("data.corrections", str(folder / CORRECTIONS))
        config = config_for_prediction(record, overrides)
        predictor = Predictor.of(SavedRun.open(folder, overrides)) if record.has_model else None
        dataset = load_data(config, needs_labels=False)
        if dataset.encoder != record.facts["encoder"]:
            raise UserError(f"{folder} was made with another encoder than {config.encoder.name}")
        return cls(folder, config, dataset, predictor)

    @functools.cached_property
    def names(self) -> list[str]:
        """Paths, or else row numbers."""
        train = self.dataset.train
        return list(train.names or map(str, range(len(train.labels))))

    @functools.cached_property
    def labels(self) -> np.ndarray:
        """Without those that a protocol hides."""
        labels = self.dataset.train.labels
        if self.config.split.protocol == "given":
            return labels
        labeled = choose_split(self.config, self.dataset, Lineage()).labeled
        return np.where(np.isin(np.arange(len(labels)), labeled), labels, UNLABELED)

    @functools.cached_property
    def labeled(self) -> np.ndarray:
        return np.flatnonzero(self.labels != UNLABELED)

    @functools.cached_property
    def graph(self) -> Graph:
        return make_graph(self.config, self.dataset, np.arange(len(self.labels)), self.labeled)

    @functools.cached_property
    def probabilities(self) -> np.ndarray:
        """[N, K] for the model's classes, which may be fewer than the labels' by now."""
        if not self.predictor:
            return np.zeros((len(self.labels), 0), np.float32)
        return np.concatenate(list(self.predictor.probabilities(self.dataset.train.inputs)))

    def guess(self, row: int) -> tuple[str, float | None]:
        """The model's class and its confidence."""
        if not self.predictor:
            return "", None
        probs = self.probabilities[row]
        return self.predictor.class_names[int(probs.argmax())], round(float(probs.max()), 4)
