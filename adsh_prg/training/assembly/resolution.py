"""Gives a config's open fields what they depend on: the machine, the data and earlier runs."""

import functools
import types
from pathlib import Path
from typing import Any

import jax
import numpy as np
from ml_collections import ConfigDict

from adsh_prg.config.choices import Choices, Weights
from adsh_prg.config.loading import to_fields
from adsh_prg.data.dataset import UNLABELED, Dataset
from adsh_prg.data.folders.listing import list_images
from adsh_prg.data.images.files import window_for_files
from adsh_prg.data.sources import is_folder
from adsh_prg.data.splits.lineage import Lineage
from adsh_prg.errors import UserError
from adsh_prg.methods.registry import Factory, specimen
from adsh_prg.models.weights.pretrained import Pretrained
from adsh_prg.parallel.hardware import all_have_bfloat16
from adsh_prg.runs.record import Record
from adsh_prg.training.assembly import pace
from adsh_prg.training.assembly.data import embedded, load_data
from adsh_prg.training.assembly.experiment import Experiment

_ARCHITECTURE = {"network": "model.name", "depth": "model.depth", "width": "model.width"}


class Resolution(Choices):
    """
    Args:
        earlier: The record of this same run, if it has started before.
        parent: The record of the run in `config.init_from`.
        inherited: Which examples that run learnt from and held out.
        dataset: Used in place of `config.data.source`.
        factory: Used in place of `config.method`.
    """

    def __init__(
        self,
        config: ConfigDict,
        earlier: Record | None = None,
        parent: Record | None = None,
        inherited: Lineage | None = None,
        dataset: Dataset | None = None,
        factory: Factory | None = None,
        needs_labels: bool = True,
    ) -> None:
        continued = earlier or parent
        config, kept = (earlier.as_started(config), earlier.choices) if earlier else (config, {})
        super().__init__(config, kept, to_fields(continued.config) if continued else {})
        self._inherited, self._factory = inherited or Lineage(), factory
        self._given_data, self._needs_labels = dataset, needs_labels

    def experiment(self) -> Experiment:
        return Experiment.build(self.resolved(), self.dataset, self._inherited, self._factory)

    @functools.cached_property
    def dataset(self) -> Dataset:
        if self._given_data:
            return embedded(self, self._given_data)
        return load_data(self, self._needs_labels)

    @property
    def on_cpu(self) -> bool:
        return jax.default_backend() == "cpu"

    @property
    def has_bfloat16(self) -> bool:
        return all_have_bfloat16()

    @property
    def evaluation_cost(self) -> float:
        """In steps, by the images of each, where one with a gradient counts three times."""
        held_out = self["split.holdout"] * np.sum(self.dataset.train.labels != UNLABELED)
        tested = len(self.dataset.test.labels) if self.dataset.test else 0
        evaluated = (held_out or tested) + self["calibration_size"]
        method = specimen(self["method"])
        ratio = self["unlabeled_ratio"] if method is None or method.uses_pool else 0
        return float(evaluated) / (3 * self["batch_size"] * (1 + ratio))

    @functools.cached_property
    def weights(self) -> Weights | None:
        source = self["model.pretrained"]
        if not source:
            return None
        found: Any
        if self.continued.get("model.pretrained") == source:  # which spares it the network
            known = {**_ARCHITECTURE, "input_size": "data.default_side"}
            found = types.SimpleNamespace(**{k: self.continued[v] for k, v in known.items()})
        else:
            found = Pretrained.find(source)
        for attribute, name in _ARCHITECTURE.items():
            if not self.is_open(name) and self[name] != getattr(found, attribute):
                raise UserError(
                    f"{name} is {self[name]}, but {source} has {getattr(found, attribute)}; "
                    "to train from scratch, add --config.model.pretrained="
                )
        return found

    @property
    def holds_vectors(self) -> bool:
        return self.dataset.holds_vectors

    @property
    def needs_holdout(self) -> bool:
        return bool(self._inherited.held_out) or not self.dataset.test

    def survey_window(self) -> tuple[float, ...]:
        if self._given_data or not is_folder(self["data.source"]):
            return ()
        root = Path(self["data.source"])
        return window_for_files(root, list_images(root).names)

    def measure_steps(self) -> int:
        dataset = self.dataset
        trial = self.supposing("steps", pace.TRIAL_STEPS).resolved()
        return pace.steps_for(Experiment.build(trial, dataset, self._inherited, self._factory))


class ForAccelerator(Resolution):
    """Chooses as a recent GPU or a TPU would, on a machine that may have none."""

    on_cpu, has_bfloat16 = False, True
