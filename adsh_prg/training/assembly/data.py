"""The data that a config names, and its split."""

from typing import Any, Protocol

import numpy as np
from ml_collections import ConfigDict

from adsh_prg.config.fields import FIELDS
from adsh_prg.data.dataset import UNLABELED, Dataset, Examples, Rows, first_copies
from adsh_prg.data.sources import load_dataset
from adsh_prg.data.splits import protocols
from adsh_prg.data.splits.holdout import hold_out
from adsh_prg.data.splits.lineage import Lineage
from adsh_prg.data.splits.protocols import Split, make_split
from adsh_prg.progress import logger


class Fields(Protocol):
    """A resolved config, or one whose fields are chosen as they are read."""

    def __getitem__(self, name: str, /) -> Any: ...


def load_data(fields: Fields) -> Dataset:
    own = (name for name in FIELDS if name.startswith("data."))
    arguments = {name.removeprefix("data."): fields[name] for name in own}
    return load_dataset(**arguments, rules=fields["rules"])


def choose_split(config: ConfigDict, dataset: Dataset, inherited: Lineage) -> Split:
    fields, train = config.split.to_dict(), dataset.train
    fraction = fields.pop("holdout")
    trained, held_out = inherited.locate(dataset)
    if lost := np.sum(train.labels[trained + held_out] == UNLABELED):
        logger.warning(
            f"init_from: {lost:,} examples that had a label in the earlier run have none now; "
            "unless you mean that, pass its label files in data.labels too"
        )
    groups = train.groups
    if groups is None and fraction:
        groups = first_copies(train.inputs, np.flatnonzero(train.labels != UNLABELED))
    validation = hold_out(train.labels, fraction, config.split.seed, groups, held_out, trained)
    return make_split(train.labels, dataset.class_names, protocols.Protocol(**fields), validation)


def scored_examples(dataset: Dataset, split: Split) -> tuple[str | None, Examples | None]:
    """The held-out labels if there are any, else the test set, else nothing."""
    if len(split.validation):
        rows = split.validation
        train = dataset.train
        groups = None if train.groups is None else train.groups[rows]
        return "validation", Examples(Rows(train.inputs, rows), train.labels[rows], groups=groups)
    return ("test", dataset.test) if dataset.test else (None, None)
