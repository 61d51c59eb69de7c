"""The first head on learnt features: from the labels, the class names, or a run of `fit`."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from adsh_prg.config.loading import to_fields
from adsh_prg.core.network import SECOND_HEAD
from adsh_prg.core.state import Variables
from adsh_prg.data.cache import cache_root
from adsh_prg.data.images.frame import Frame
from adsh_prg.data.randomness import stream
from adsh_prg.features.encoder import Encoder
from adsh_prg.features.texts import TextStore
from adsh_prg.inference.frozen_body import find_weights
from adsh_prg.models.heads import COSINE_SCALE, HEAD, HeadParameters, apply_head, pointed_at, unit
from adsh_prg.parallel import cluster
from adsh_prg.probe.graph import Graph
from adsh_prg.probe.head import softmax
from adsh_prg.probe.model import fit_probe
from adsh_prg.probe.spreading import Spreading
from adsh_prg.progress import logger
from adsh_prg.training.assembly import fit_parent
from adsh_prg.training.assembly.experiment import Experiment
from adsh_prg.training.assembly.features import features_of
from adsh_prg.training.assembly.labeled import SpreadLabels

_LABELS_PER_CLASS = 64  # that a mean is taken of, at most
_LEAST_SAMPLE, _SAMPLE_PER_CLASS, _MOST_SAMPLE = 1000, 30, 20_000  # of the pool
_SPREAD_PER_CLASS = 400  # of those that pretraining hands over
_IMITATION_STEPS, _IMITATION_RATE = 300, 0.01


def first_heads(
    experiment: Experiment, variables: Variables, from_fit: bool, check_stop: Callable[[], None]
) -> dict[str, HeadParameters]:
    """By name, those to replace. `variables` hold the pretrained weights and random heads."""
    start, params = experiment.config.finetune.head_start, variables["params"]
    if start == "random" and not from_fit:
        return {}
    heads = {name: jax.device_get(params[name]) for name in (HEAD, SECOND_HEAD) if name in params}
    rows, labels = _some_labels(experiment)
    if start == "spread" and experiment.labeled.spread:
        rows, labels = _some_spread_labels(experiment, experiment.labeled.spread, np.unique(labels))
    elif from_fit or start == "spread":
        rows = np.concatenate([rows, _some_of_pool(experiment, rows)])
    logger.info(f"Starting the head on the features of {len(rows):,} images.")
    features = features_of(experiment, variables, rows, check_stop)

    probs = np.zeros((len(rows), experiment.info.num_classes), np.float32)
    if from_fit:
        probs = fit_parent.probabilities(experiment.config, experiment.dataset, rows)
    elif start == "names":
        vectors = _on_all_hosts(lambda: _text_vectors(experiment))
        scale, length = np.linalg.norm(vectors[0]), _mean_length(features)
        return {name: pointed_at(head, vectors, scale, length) for name, head in heads.items()}
    elif len(rows) > len(labels):
        probs = _on_all_hosts(lambda: _spread(experiment, features, labels))
    probs[: len(labels)] = np.arange(probs.shape[1]) == labels[:, None]
    heads = {name: _at_class_means(head, features, probs) for name, head in heads.items()}
    if start == "means" and not from_fit:
        return heads
    return {name: _imitating(head, features, probs) for name, head in heads.items()}


def _at_class_means(
    head: HeadParameters, features: np.ndarray, probs: np.ndarray
) -> HeadParameters:
    """A class without any example keeps its random direction."""
    means = np.where(probs.sum(0)[:, None] > 0, probs.T @ unit(features), head["kernel"].T)
    return pointed_at(head, means, COSINE_SCALE, _mean_length(features))


def _mean_length(features: np.ndarray) -> float:
    return np.linalg.norm(features, axis=1).mean()


def _some_labels(experiment: Experiment) -> tuple[np.ndarray, np.ndarray]:
    truth = experiment.dataset.train.labels
    rows = stream(experiment.config.seed, "head").permutation(experiment.split.labeled)
    classes = range(experiment.info.num_classes)
    rows = np.concatenate([rows[truth[rows] == k][:_LABELS_PER_CLASS] for k in classes])
    return rows, truth[rows]


def _some_spread_labels(
    experiment: Experiment, spread: SpreadLabels, classes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """As many of each of the `classes`."""
    size = min(_SPREAD_PER_CLASS * len(classes), len(spread.rows), _MOST_SAMPLE)
    labels = np.resize(classes, size)
    return spread.random_rows(labels, stream(experiment.config.seed, "head's spread")), labels


def _some_of_pool(experiment: Experiment, taken: np.ndarray) -> np.ndarray:
    size = np.clip(_SAMPLE_PER_CLASS * experiment.info.num_classes, _LEAST_SAMPLE, _MOST_SAMPLE)
    others = np.setdiff1d(experiment.split.pool, taken)
    return stream(experiment.config.seed, "head's pool").permutation(others)[:size]


def _text_vectors(experiment: Experiment) -> np.ndarray:
    config, data = experiment.config, experiment.config.data
    encoder = Encoder(find_weights(to_fields(config)), Frame(), "float32")
    words = dict(zip(data.classes, data.descriptions or data.classes, strict=True))
    texts = TextStore(cache_root(data.cache_dir), encoder, slice(None))
    return texts.of_classes([words.get(name, name) for name in experiment.dataset.class_names])


def _spread(experiment: Experiment, features: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """[N, K] as `fit` would give them. The first rows have the `labels`."""
    rows, num_classes = np.arange(len(features)), experiment.info.num_classes
    graph = Graph.build(features, rows, experiment.config.seed, sample_size=len(rows))
    spreading = Spreading(rare_classes=True)
    probe = fit_probe(graph, rows[: len(labels)], labels, num_classes, spreading)
    return softmax(probe.logits(features)).astype(np.float32)


def _on_all_hosts(compute: Callable[[], np.ndarray]) -> np.ndarray:
    arrays: dict[str, np.ndarray] = {}
    cluster.on_primary(lambda: arrays.update(value=compute()))
    return cluster.share_arrays(arrays)["value"]


@jax.jit
def _imitating(head: HeadParameters, features: jax.Array, probs: jax.Array) -> HeadParameters:
    """Descends the cross-entropy to `probs`, in steps that suit the size of the head's kernel."""
    size = jnp.linalg.norm(head["kernel"], axis=0).mean()
    rates = {name: size if name == "kernel" else 1.0 for name in head}
    optimizer = optax.adam(optax.cosine_decay_schedule(_IMITATION_RATE, _IMITATION_STEPS))

    def loss(head: HeadParameters) -> jax.Array:
        return optax.softmax_cross_entropy(apply_head(head, features), probs).mean()

    def step(_: int, carried: tuple[HeadParameters, Any]) -> tuple[HeadParameters, Any]:
        head, state = carried
        updates, state = optimizer.update(jax.grad(loss)(head), state)
        return optax.apply_updates(head, jax.tree.map(jnp.multiply, rates, updates)), state

    return jax.lax.fori_loop(0, _IMITATION_STEPS, step, (head, optimizer.init(head)))[0]
