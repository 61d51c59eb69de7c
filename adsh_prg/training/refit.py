"""Gives the averaged weights a further head, from labels that spread over their own features.

A classifier's bias against a class is also in its pseudo-labels. Which examples are neighbours
is evidence of another kind, and spreading gives every class the same mass.
"""

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np

from adsh_prg.config.loading import updated
from adsh_prg.core import frozen, network
from adsh_prg.core.state import Variables
from adsh_prg.data.dataset import UNLABELED
from adsh_prg.data.randomness import stream
from adsh_prg.errors import UserError
from adsh_prg.parallel import cluster
from adsh_prg.parallel.devices import replicate
from adsh_prg.probe.graph import MAX_FEATURES
from adsh_prg.probe.model import fit_plain_head
from adsh_prg.progress import logger
from adsh_prg.training.assembly.experiment import Experiment
from adsh_prg.training.assembly.features import features_of

_MOST_CLASSES = 5000  # so that the sample has a few examples of each
_LEAST_SAMPLE, _SAMPLE_PER_CLASS, _MOST_SAMPLE = 6000, 60, 20_000  # of the pool
_MOST_LABELS = 20_000


def with_refit_if_possible(experiment: Experiment) -> Experiment:
    """For a config that leaves `refit` open."""
    counts = experiment.split.label_counts(experiment.dataset)
    has_features = 0 < experiment.info.feature_size <= MAX_FEATURES
    is_possible = has_features and len(counts) <= _MOST_CLASSES and 0 not in counts
    config = updated(experiment.config, {"refit": is_possible})
    return dataclasses.replace(experiment, config=config)


def check_refit(experiment: Experiment) -> None:
    names, counts = (
        experiment.dataset.class_names,
        experiment.split.label_counts(experiment.dataset),
    )
    if len(names) > _MOST_CLASSES:
        raise UserError(f"refit takes at most {_MOST_CLASSES:,} classes; set refit=false")
    if 0 in counts:
        raise UserError(f"refit needs a label of every class; {names[counts.index(0)]!r} has none")


def refitted(
    experiment: Experiment, variables: Variables, check_stop: Callable[[], None], body: Any = None
) -> Variables:
    """`variables` with a head whose logits `network.predict` averages with the usual ones.

    `body` holds the frozen parameters, if there are any.
    """
    rows, labels = _sample(experiment)
    logger.info(f"Refitting on the features of {len(rows):,} examples.")
    features = features_of(experiment, frozen.completed(variables, body), rows, check_stop)
    if not np.isfinite(features).all():
        raise UserError(
            "the network's features are non-finite (NaN or infinite). "
            "Try a lower optimizer.learning_rate in another --workdir"
        )
    head = fit_plain_head(features, labels, experiment.config.seed)._asdict()
    return {**variables, network.REFIT: replicate(cluster.share_arrays(head))}


def _sample(experiment: Experiment) -> tuple[np.ndarray, np.ndarray]:
    """Sorted rows of the training set, and the labels that training had of them."""
    (labeled, pool, _), num_classes = experiment.split, experiment.info.num_classes
    truth, rng = experiment.dataset.train.labels, stream(experiment.config.seed, "refit")
    size = np.clip(_SAMPLE_PER_CLASS * num_classes, _LEAST_SAMPLE, _MOST_SAMPLE)
    unlabeled = rng.permutation(np.setdiff1d(pool, labeled))[:size]
    labeled, most = rng.permutation(labeled), _MOST_LABELS // num_classes
    given = np.concatenate([labeled[truth[labeled] == k][:most] for k in range(num_classes)])
    rows = np.union1d(given, unlabeled)
    return rows, np.where(np.isin(rows, given), truth[rows], UNLABELED)
