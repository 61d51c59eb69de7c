"""The averaged weights of a run, from its folder alone."""

import dataclasses
import functools
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from ml_collections import ConfigDict

from adsh_prg.config import updated
from adsh_prg.data.dataset import Dataset
from adsh_prg.data.protocols import Split
from adsh_prg.data.sources import load_dataset
from adsh_prg.errors import UserError
from adsh_prg.progress import logger
from adsh_prg.run_folder import Json, RunFolder
from adsh_prg.training.checkpoints import Checkpoint, Checkpoints
from adsh_prg.training.evaluation import confusion_on, score_sheet
from adsh_prg.training.experiment import scored_examples
from adsh_prg.training.model import Model
from adsh_prg.training.record import config_of

_MAY_CHANGE = (
    "data.source",
    "data.labels",
    "data.cache_dir",
    "data.archive",
    "checkpoint_dir",
    "dtype",
)


@dataclasses.dataclass(frozen=True)
class TrainedRun:
    folder: RunFolder
    config: ConfigDict
    facts: Json
    checkpoint: Checkpoint

    @classmethod
    def open(cls, path: str | Path, overrides: Mapping[str, Any] | None = None) -> "TrainedRun":
        """`overrides` say where the data or the checkpoints have moved."""
        folder = RunFolder(path)
        record = folder.require("config")
        for name in overrides or {}:
            if name not in _MAY_CHANGE:
                raise UserError(f"{name} cannot change after training")
        config = updated(config_of(record), overrides or {})
        checkpoints = Checkpoints(folder.path, config.checkpoint_dir)
        checkpoint = checkpoints.newest()
        if checkpoint is None:
            raise UserError(f"{checkpoints.location} holds no checkpoint yet")
        if checkpoint.step < config.steps:
            logger.warning(
                f"{folder.path} is not finished; using step {checkpoint.step:,} of {config.steps:,}"
            )
        return cls(folder, config, record["run"], checkpoint)

    @functools.cached_property
    def model(self) -> Model:
        arrays = {
            name.removeprefix("average."): array
            for name, array in self.checkpoint.arrays.items()
            if name.startswith("average.")
        }
        return Model(self.config, self.facts["class_names"], self.facts["input_shape"], arrays)

    def data(self) -> tuple[Dataset, Split]:
        dataset = load_dataset(**self.config.data)
        if dataset.fingerprint != self.facts["data"]:
            raise UserError(
                f"the images or labels of {self.config.data.source} are not those that "
                f"{self.folder.path} was trained on; train a new run that starts from it, "
                "with init_from"
            )
        saved = self.folder.require("split")
        return dataset, Split(*(np.array(saved[name], int) for name in Split._fields))

    def evaluate(self) -> Json:
        dataset, split = self.data()
        _, examples = scored_examples(dataset, split)
        model = self.model
        confusion = confusion_on(model.network, model.weights, examples) if examples else None
        identity = {"step": self.checkpoint.step, "method": self.config.method}
        return {**identity, **score_sheet(dataset, split, confusion)}
