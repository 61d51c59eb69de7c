"""The averaged weights of a run, from its folder alone."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import flax.traverse_util
import numpy as np
from ml_collections import ConfigDict

from adsh_prg.config import updated
from adsh_prg.data.dataset import Dataset
from adsh_prg.data.protocols import Split
from adsh_prg.data.sources import load_dataset
from adsh_prg.errors import UserError
from adsh_prg.models.layers import Network
from adsh_prg.run_folder import Json, RunFolder
from adsh_prg.training.checkpoints import Checkpoint, Checkpoints
from adsh_prg.training.devices import replicate
from adsh_prg.training.evaluation import confusion_on, score_sheet
from adsh_prg.training.experiment import make_network, scored_examples
from adsh_prg.training.record import config_of
from adsh_prg.training.state import Normalization, Weights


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
            if not name.startswith("data.") and name not in ("checkpoint_dir", "dtype"):
                raise UserError(f"{name} cannot change after training")
        config = updated(config_of(record), overrides or {})
        checkpoints = Checkpoints(folder.path, config.checkpoint_dir)
        checkpoint = checkpoints.newest()
        if checkpoint is None:
            raise UserError(f"{checkpoints.location} holds no checkpoint yet")
        return cls(folder, config, record["run"], checkpoint)

    @property
    def class_names(self) -> list[str]:
        return self.facts["class_names"]

    @property
    def network(self) -> Network:
        return make_network(self.config, len(self.class_names))

    @property
    def weights(self) -> Weights:
        return weights_from(
            flax.traverse_util.unflatten_dict(self.checkpoint.arrays, ".")["average"]
        )

    def data(self) -> tuple[Dataset, Split]:
        dataset = load_dataset(**self.config.data)
        if dataset.fingerprint != self.facts["data"]:
            raise UserError(
                f"{self.config.data.source} is not the data that {self.folder.path} was trained on"
            )
        saved = self.folder.require("split")
        return dataset, Split(*(np.array(saved[name], int) for name in Split._fields))

    def evaluate(self) -> Json:
        dataset, split = self.data()
        _, examples = scored_examples(dataset, split)
        confusion = examples and confusion_on(self.network, replicate(self.weights), examples)
        identity = {"step": self.checkpoint.step, "method": self.config.method}
        return {**identity, **score_sheet(dataset, split, confusion)}


def weights_from(tree: Mapping[str, Any]) -> Weights:
    return Weights(tree["params"], tree["batch_stats"], Normalization(**tree["normalization"]))
