"""Resolves a config: each open field is chosen once, when something first needs it."""

import copy
import functools
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import jax
import numpy as np
from ml_collections import ConfigDict

from adsh_prg.config.automatic import Weights
from adsh_prg.config.datasets import load_data, prepared
from adsh_prg.config.fields import FIELDS
from adsh_prg.config.loading import from_fields, to_fields
from adsh_prg.data.dataset import UNLABELED, Dataset
from adsh_prg.data.folders.listing import list_images
from adsh_prg.data.folders.survey import Overrule
from adsh_prg.data.images.files import window_for_files
from adsh_prg.data.sources import is_folder
from adsh_prg.errors import UserError
from adsh_prg.methods.registry import dummy_method
from adsh_prg.models.weights.pretrained import Pretrained
from adsh_prg.parallel.hardware import all_have_bfloat16

_ARCHITECTURE = ("model.name", "model.depth", "model.width")  # in the order of `Weights`


class Choices:
    """A run's fields by name, with the machine and the data that some of them depend on.

    Args:
        dataset: Used in place of `config.data.source`.
        needs_labels: Whether data with fewer than two classes is refused.
        overrule: Corrects a folder's labels.
        kept: What the same run chose when it started.
        continued: The fields of the same run, or else of the one whose weights it starts from.
    """

    def __init__(
        self,
        config: ConfigDict,
        dataset: Dataset | None = None,
        needs_labels: bool = True,
        overrule: Overrule | None = None,
        kept: Mapping[str, Any] | None = None,
        continued: Mapping[str, Any] | None = None,
    ) -> None:
        self._given, self._kept, self.continued = to_fields(config), kept or {}, continued or {}
        self._given_data, self._needs_labels, self._overrule = dataset, needs_labels, overrule
        self._chosen: dict[str, Any] = {}

    def __getitem__(self, name: str) -> Any:
        if name not in self._chosen:
            self._chosen[name] = self._choose(name)
        return self._chosen[name]

    def is_open(self, name: str) -> bool:
        return self._given[name] is None

    @property
    def open_fields(self) -> list[str]:
        return [name for name in FIELDS if self.is_open(name)]

    def supposing(self, name: str, value: Any) -> Self:
        """A copy in which the open field `name` is `value`."""
        other = copy.copy(self)
        other._chosen = {**self._chosen, name: value}
        return other

    def resolved(self) -> ConfigDict:
        return from_fields({**self._given, **{name: self[name] for name in FIELDS}})

    def _choose(self, name: str) -> Any:
        field = FIELDS[name]
        if not self.is_open(name):
            return field.settle(self._given[name])
        if self._kept.get(name) is not None:
            return self._kept[name]
        return field.automatic and field.automatic(self)

    @functools.cached_property
    def dataset(self) -> Dataset:
        if self._given_data:
            return prepared(self, self._given_data)
        return load_data(self, self._needs_labels, self._overrule)

    @property
    def on_cpu(self) -> bool:
        return jax.default_backend() == "cpu"

    @property
    def has_bfloat16(self) -> bool:
        return all_have_bfloat16()

    @property
    def uses_pool(self) -> bool:
        method = dummy_method(self["method"])
        return method is None or method.uses_pool

    @property
    def evaluation_cost(self) -> float:
        """In steps, by the images of each, where one with a gradient counts three times."""
        held_out = self["split.holdout"] * np.sum(self.dataset.train.labels != UNLABELED)
        tested = len(self.dataset.test.labels) if self.dataset.test else 0
        evaluated = (held_out or tested) + self["calibration_size"]
        ratio = self["unlabeled_ratio"] if self.uses_pool else 0
        return float(evaluated) / (3 * self["batch_size"] * (1 + ratio))

    @functools.cached_property
    def weights(self) -> Weights | None:
        """Those in `model.pretrained`."""
        source = self["model.pretrained"]
        if not source:
            return None
        if self.continued.get("model.pretrained") == source:  # which needs no download
            found = Weights(*(self.continued[x] for x in (*_ARCHITECTURE, "data.default_side")))
        else:
            file, moved = Pretrained.find(source), self._given["finetune.weights"]
            if moved and Pretrained.find(moved, "finetune.weights").digest != file.digest:
                raise UserError(
                    f"finetune.weights {moved} holds other weights than model.pretrained "
                    f"{source}; it only says where those have moved"
                )
            found = Weights(file.network, file.depth, file.width, file.input_size)
        for name, value in zip(_ARCHITECTURE, found, strict=False):
            if not self.is_open(name) and self[name] != value:
                raise UserError(
                    f"{name} is {self[name]}, but {source} has {value}; "
                    "to train from scratch, add --config.model.pretrained="
                )
        return found

    def pinned_weights(self) -> str:
        return Pretrained.find(self["model.pretrained"]).pinned

    @property
    def needs_holdout(self) -> bool:
        return not self.dataset.test

    def survey_window(self) -> tuple[float, ...]:
        if self._given_data or not is_folder(self["data.source"]):
            return ()
        root = Path(self["data.source"])
        return window_for_files(root, list_images(root, exclude=self["data.exclude"]).names)

    def measure_steps(self) -> int:
        raise NotImplementedError("only the trainer can time its steps")

    def measure_pretraining_steps(self) -> int:
        raise NotImplementedError("only the trainer can time its steps")


class ForAccelerator(Choices):
    """Chooses as a recent GPU or a TPU would, on a machine that may have none."""

    on_cpu, has_bfloat16 = False, True
