"""Splits a data set: first what is held out or withheld, and then the labels and the pool."""

from pathlib import Path

import numpy as np

from adsh_prg.data.dataset import UNLABELED, Dataset, groups_of
from adsh_prg.data.splits.checks import CheckRows, training_labels
from adsh_prg.data.splits.holdout import hold_out
from adsh_prg.data.splits.lineage import Lineage
from adsh_prg.data.splits.listed import listed_rows
from adsh_prg.data.splits.protocols import Split, SplitSettings, make_split
from adsh_prg.progress import logger


def choose_split(settings: SplitSettings, dataset: Dataset, inherited: Lineage) -> Split:
    """No label is held out that the run in `init_from`, whose lineage is `inherited`, learnt."""
    train = dataset.train
    trained, held_out = inherited.locate(dataset)
    if lost := np.sum(train.labels[trained + held_out] == UNLABELED):
        logger.warning(
            f"init_from: {lost:,} examples that had a label in the earlier run have none now; "
            "unless you mean that, pass its label files in data.labels too"
        )
    groups = groups_of(train) if settings.holdout else None
    labels, withheld = training_labels(dataset), CheckRows.of(dataset).withheld
    listed = listed_rows(Path(settings.labeled), dataset) if settings.labeled else None
    barred = trained if listed is None else [*trained, *listed.tolist()]
    validation = hold_out(labels, settings.holdout, settings.seed, groups, held_out, barred)
    if settings.holdout and trained and not len(validation):
        logger.warning(
            f"init_from: the earlier run learnt from {len(trained):,} of these labels, so none is "
            "held out; for a score, add labels that it has not seen, or a test set"
        )
    unused = np.union1d(validation, withheld)
    return make_split(labels, dataset.class_names, settings, unused, dataset.pool_only, listed)
