"""Gives the averaged weights a further head, from labels that spread over their own features.

A classifier's bias against a class is also in its pseudo-labels. Which examples are neighbours
is evidence of another kind, and spreading gives every class the same mass.
"""

import jax
import numpy as np

from adsh_prg.core import network
from adsh_prg.core.state import Variables
from adsh_prg.data.dataset import UNLABELED
from adsh_prg.data.randomness import stream
from adsh_prg.features.graph import Graph
from adsh_prg.features.spreading import spread_labels
from adsh_prg.parallel import cluster
from adsh_prg.parallel.devices import replicate
from adsh_prg.parallel.passes import Pass
from adsh_prg.training.assembly.experiment import Experiment

_LEAST_SAMPLE, _SAMPLE_PER_CLASS, _MOST_SAMPLE = 6000, 60, 20_000  # of the pool
_GRAPH = {"neighbors": 12, "whitening": 1.0}
_SPREADING, _LABEL_WEIGHT = 0.9, 5.0
_WEIGHT_DECAY = 2.5e-3
_NEVER = -1e4  # a logit
_LEAST_SPREAD = 0.1  # of the mean one, so that a nearly dead feature is not blown up


def refitted(experiment: Experiment, variables: Variables) -> Variables:
    """`variables` with a head whose logits `network.predict` averages with the usual ones."""
    config, module, train = experiment.config, experiment.learner.module, experiment.dataset.train
    (labeled, pool, _), num_classes = experiment.split, experiment.info.num_classes
    size = np.clip(_SAMPLE_PER_CLASS * num_classes, _LEAST_SAMPLE, _MOST_SAMPLE)
    sample = stream(config.seed, "refit").permutation(np.setdiff1d(pool, labeled))[:size]
    rows = np.union1d(labeled, sample)

    def features_of(variables: Variables, inputs: jax.Array, rows: jax.Array) -> jax.Array | None:
        return network.apply(module, variables, network.scaled(variables, inputs)).features

    parts = Pass(features_of)(variables, train.inputs, rows)
    features = np.concatenate(list(parts), dtype=np.float32)
    if not np.isfinite(features).all():  # The loop says that the run has diverged.
        return variables
    labels = np.where(np.isin(rows, labeled), train.labels[rows], UNLABELED)
    head = balanced_head(features, labels, num_classes, config.seed)
    return {**variables, network.REFIT: replicate(cluster.share_arrays(head))}


def balanced_head(
    features: np.ndarray, labels: np.ndarray, num_classes: int, seed: int
) -> dict[str, np.ndarray]:
    """A logistic regression on spread labels, in which all classes count alike."""
    from sklearn.linear_model import LogisticRegression

    labeled = np.flatnonzero(labels != UNLABELED)
    everything = np.arange(len(features))
    graph = Graph.build(features, everything, labeled, seed, sample_size=_MOST_SAMPLE, **_GRAPH)
    rows, spread, weights = spread_labels(
        graph, labels[graph.rows], num_classes, _SPREADING, _LABEL_WEIGHT
    )
    mean, std = features.mean(0), features.std(0)
    scale = std + (_LEAST_SPREAD * std.mean() or 1)
    model = LogisticRegression(C=1 / _WEIGHT_DECAY, tol=1e-3, max_iter=1000)
    model.fit((features[rows] - mean) / scale, spread, weights / weights.sum())
    slopes, intercepts = model.coef_.T / scale[:, None], model.intercept_
    # A class without a label is never predicted. Of two, scikit-learn holds the first at 0.
    kernel, bias = np.zeros((len(mean), num_classes)), np.full(num_classes, _NEVER)
    fitted = model.classes_[-len(intercepts) :]
    bias[model.classes_] = 0
    kernel[:, fitted], bias[fitted] = slopes, intercepts - mean @ slopes
    return {"kernel": kernel.astype(np.float32), "bias": bias.astype(np.float32)}
