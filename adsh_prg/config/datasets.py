"""The data that a config names, and its split."""

import dataclasses
from typing import Any, Protocol

import numpy as np
from ml_collections import ConfigDict

from adsh_prg.config.fields import FIELDS
from adsh_prg.data.cache import cache_root
from adsh_prg.data.dataset import UNLABELED, Dataset, Examples, first_copies
from adsh_prg.data.folders.survey import Overrule
from adsh_prg.data.images.frame import Frame
from adsh_prg.data.sources import is_folder, load_dataset
from adsh_prg.data.splits import protocols
from adsh_prg.data.splits.holdout import hold_out
from adsh_prg.data.splits.lineage import Lineage
from adsh_prg.data.splits.protocols import Split, make_split
from adsh_prg.features.encoder import Encoder
from adsh_prg.features.store import FeatureStore
from adsh_prg.progress import logger


class Fields(Protocol):
    """A resolved config, or one whose fields are chosen as they are read."""

    def __getitem__(self, name: str, /) -> Any: ...


def load_data(
    fields: Fields, needs_labels: bool = True, overrule: Overrule | None = None
) -> Dataset:
    """With `encoder.name`, images give way to their features."""
    own = (name for name in FIELDS if name.startswith("data."))
    arguments = {name.removeprefix("data."): fields[name] for name in own}
    arguments |= {"rules": fields["rules"], "needs_labels": needs_labels, "overrule": overrule}
    if not (fields["encoder.name"] and is_folder(fields["data.source"])):
        return embedded(fields, load_dataset(**arguments))
    store = feature_store(fields)
    arguments.update(zip(("height", "width", "channels"), store.encoder.frame.shape, strict=True))
    dataset = load_dataset(**arguments, store=store)
    return dataclasses.replace(dataset, encoder=store.encoder.identity)


def embedded(fields: Fields, dataset: Dataset) -> Dataset:
    if dataset.holds_vectors or not fields["encoder.name"]:
        return dataset
    store = feature_store(fields)

    def features(part: Examples) -> Examples:
        return dataclasses.replace(part, inputs=store.of_arrays(part.inputs))

    train, test = features(dataset.train), features(dataset.test) if dataset.test else None
    return dataclasses.replace(dataset, train=train, test=test, encoder=store.encoder.identity)


def feature_store(fields: Fields) -> FeatureStore:
    names = "height", "width", "channels", "fit", "window"
    frame = Frame.asked(*(fields[f"data.{name}"] for name in names))
    encoder = Encoder.find(fields["encoder.name"], frame, fields["dtype"])
    return FeatureStore(cache_root(fields["data.cache_dir"]), encoder)


def facts_of(dataset: Dataset) -> dict[str, Any]:
    return {
        "class_names": list(dataset.class_names),
        "input_shape": list(dataset.train.inputs.shape[1:]),
        "pixel_scale": dataset.pixel_scale,
        "encoder": dataset.encoder,
        "data": dataset.fingerprint,
    }


def choose_split(config: ConfigDict, dataset: Dataset, inherited: Lineage) -> Split:
    fields, train = config.split.to_dict(), dataset.train
    fraction = fields.pop("holdout")
    trained, held_out = inherited.locate(dataset)
    if lost := np.sum(train.labels[trained + held_out] == UNLABELED):
        logger.warning(
            f"init_from: {lost:,} examples that had a label in the earlier run have none now; "
            "unless you mean that, pass its label files in data.labels too"
        )
    groups = groups_of(train) if fraction else None
    validation = hold_out(train.labels, fraction, config.split.seed, groups, held_out, trained)
    return make_split(train.labels, dataset.class_names, protocols.Protocol(**fields), validation)


def groups_of(examples: Examples) -> np.ndarray:
    """Where the source has no groups, the copies of a labelled example form one."""
    if examples.groups is not None:
        return examples.groups
    return first_copies(examples.inputs, np.flatnonzero(examples.labels != UNLABELED))


def scored_examples(dataset: Dataset, split: Split) -> tuple[str | None, Examples | None]:
    """The held-out labels if there are any, else the test set, else nothing."""
    if len(split.validation):
        return "validation", dataset.train.subset(split.validation)
    return ("test", dataset.test) if dataset.test else (None, None)
