"""Gives the averaged weights a further head, from labels that spread over their own features.

A classifier's bias against a class is also in its pseudo-labels. Which examples are neighbours
is evidence of another kind, and spreading gives every class the same mass.
"""

from collections.abc import Callable

import jax
import numpy as np

from adsh_prg.core import network
from adsh_prg.core.state import Variables
from adsh_prg.data.dataset import UNLABELED
from adsh_prg.data.randomness import stream
from adsh_prg.errors import UserError
from adsh_prg.features.graph import Graph
from adsh_prg.features.spreading import spread_labels
from adsh_prg.parallel import cluster
from adsh_prg.parallel.devices import replicate
from adsh_prg.parallel.passes import Pass
from adsh_prg.progress import logger
from adsh_prg.training.assembly.experiment import Experiment

_MOST_CLASSES = 5000  # Spreading holds a few arrays of examples × classes.
_LEAST_SAMPLE, _SAMPLE_PER_CLASS, _MOST_SAMPLE = 6000, 60, 20_000  # of the pool
_MOST_LABELS = 20_000
_NEIGHBORS, _SPREADING, _LABEL_WEIGHT, _WEIGHT_DECAY = 12, 0.9, 5.0, 2.5e-3  # as in `frozen`
_LEAST_SPREAD = 0.1  # of the mean one, so that a nearly dead feature is not blown up


def check_refit(experiment: Experiment) -> None:
    names, counts = experiment.dataset.class_names, experiment.label_counts
    if len(names) > _MOST_CLASSES:
        raise UserError(f"refit takes at most {_MOST_CLASSES:,} classes; set refit=false")
    if 0 in counts:
        raise UserError(f"refit needs a label of every class; {names[counts.index(0)]!r} has none")


def refitted(
    experiment: Experiment, variables: Variables, check_stop: Callable[[], None]
) -> Variables:
    """`variables` with a head whose logits `network.predict` averages with the usual ones."""
    module, (rows, labels) = experiment.learner.module, _sample(experiment)

    def features_of(variables: Variables, inputs: jax.Array, rows: jax.Array) -> jax.Array | None:
        return network.apply(module, variables, network.scaled(variables, inputs)).features

    logger.info(f"Refitting on the features of {len(rows):,} examples.")
    parts = Pass(features_of)(variables, experiment.dataset.train.inputs, rows, check_stop)
    features = np.concatenate(list(parts), dtype=np.float32)
    if not np.isfinite(features).all():
        raise UserError(
            "the network's features are non-finite (NaN or infinite). "
            "Try a lower optimizer.learning_rate in another --workdir"
        )
    head = balanced_head(features, labels, experiment.config.seed)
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


def balanced_head(features: np.ndarray, labels: np.ndarray, seed: int) -> dict[str, np.ndarray]:
    """A logistic regression on spread labels, in which all classes count alike."""
    from sklearn.linear_model import LogisticRegression

    rows, labeled = np.arange(len(features)), np.flatnonzero(labels != UNLABELED)
    graph = Graph.build(
        features, rows, labeled, seed, neighbors=_NEIGHBORS, sample_size=len(rows), whitening=1
    )
    _, spread, weights = spread_labels(graph, labels, labels.max() + 1, _SPREADING, _LABEL_WEIGHT)
    mean, std = features.mean(0), features.std(0)
    scale = std + (_LEAST_SPREAD * std.mean() or 1)
    # Dividing the weights by the decay equals C=1/decay, which scikit-learn 1.10 deprecates.
    model = LogisticRegression(tol=1e-3, max_iter=1000)
    model.fit((features - mean) / scale, spread, weights / weights.sum() / _WEIGHT_DECAY)
    kernel = model.coef_.T / scale[:, None]
    bias = model.intercept_ - mean @ kernel
    if len(bias) == 1:  # Of two classes, scikit-learn holds the first at 0.
        kernel, bias = kernel * [0, 1], bias * [0, 1]
    return {"kernel": kernel.astype(np.float32), "bias": bias.astype(np.float32)}
