"""The state that a run starts from: fresh, pretrained, an earlier run's, or its own checkpoint."""

import dataclasses
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from adsh_prg.config.factories import make_network
from adsh_prg.core import TrainState
from adsh_prg.core.network import SECOND_HEAD
from adsh_prg.data.dataset import Rows, chunks
from adsh_prg.data.randomness import stream
from adsh_prg.errors import UserError
from adsh_prg.models import scaling
from adsh_prg.models.network import Network, initial_variables
from adsh_prg.models.weights.pretrained import Pretrained
from adsh_prg.parallel import cluster
from adsh_prg.parallel.devices import replicate
from adsh_prg.progress import logger
from adsh_prg.runs.checkpoints import Arrays, from_arrays, to_arrays, variables_of, within
from adsh_prg.runs.saved import SavedRun
from adsh_prg.training.assembly.experiment import Experiment
from adsh_prg.training.carry import Progress

_SCALING_SAMPLE = 2048
_SAME_FOR_INIT = ("model.name", "model.depth", "model.width", "model.pretrained", "data.fit")


def fresh(experiment: Experiment) -> Progress:
    config, learner, inputs = experiment.config, experiment.learner, experiment.dataset.train.inputs
    normalization, variables = _fitted_scaling(experiment), None
    if isinstance(learner.module, Network):
        shape = jax.eval_shape(lambda x: normalization(x), inputs[:1]).shape[1:]
        rng = stream(config.seed, "weights")
        variables = initial_variables(learner.module, shape, rng, config.model.head_init)
    key = jax.random.key(config.seed, impl="threefry2x32")
    state = jax.jit(learner.init)(key, inputs[:1], variables, normalization)
    return placed(Progress.starting(state, experiment.info, experiment.draws.remembered_steps))


def first(experiment: Experiment) -> Progress:
    """With the weights that the config says to start from."""
    config, progress = experiment.config, fresh(experiment)
    if config.init_from:
        return _with_weights(progress, config.init_from, lambda own: _inherited(experiment, own))
    if source := config.model.pretrained:
        return _with_weights(progress, source, lambda own: _pretrained(source, own))
    return progress


def resumed(experiment: Experiment, arrays: Arrays) -> Progress:
    expected = shapes(experiment)
    # After `init_from`, the scaling is the earlier run's, and may be of another kind.
    variables = {
        **expected.live,
        "normalization": variables_of(within(arrays, "live"))["normalization"],
    }
    state = expected._replace(live=variables, average=variables)
    template = Progress.starting(state, experiment.info, experiment.draws.remembered_steps)
    restored = from_arrays(template.by_name(), arrays)
    beside = restored.pop("tally"), restored.pop("recent")
    return placed(Progress(TrainState(**restored), *beside))


def shapes(experiment: Experiment) -> TrainState:
    example, scale = experiment.dataset.train.inputs[:1], _fitted_scaling(experiment)
    return jax.eval_shape(experiment.learner.init, jax.random.key(0), example, None, scale)


def placed(progress: Progress) -> Progress:
    """Through the host, so that no two leaves share a buffer when the step donates them."""
    return replicate(jax.tree.map(np.array, progress))


def _fitted_scaling(experiment: Experiment) -> scaling.Scaling:
    if experiment.graph:
        return experiment.graph.scaling
    if experiment.config.model.pretrained:  # The weights' own also spreads grey over RGB.
        return scaling.Standard(*np.ones((2, 3), np.float32))
    rows = np.sort(experiment.seen_rows(_SCALING_SAMPLE, "normalization"))
    sample = Rows(experiment.dataset.train.inputs, rows)
    if experiment.dataset.holds_vectors and experiment.config.rules > 1:
        return scaling.Robust.fit(sample[:])
    return scaling.Standard.fit(lambda: chunks(sample))


def _with_weights(progress: Progress, origin: str, read: Callable[[Arrays], Arrays]) -> Progress:
    """`read` gets the fresh arrays, and returns those that replace them."""
    arrays: Arrays = {}
    own = {name: tree for name, tree in progress.state.live.items() if name != "normalization"}

    def read_all() -> None:
        arrays.update(to_arrays(own))
        arrays.update(read(arrays))

    cluster.on_primary(read_all)
    logger.info(f"Starting from the weights of {origin}.")
    arrays = cluster.share_arrays(arrays)
    variables = {**from_arrays(own, arrays), "normalization": variables_of(arrays)["normalization"]}
    return placed(
        progress._replace(state=progress.state._replace(live=variables, average=variables))
    )


def _pretrained(source: str, own: Arrays) -> Arrays:
    """The heads stay fresh."""
    weights = Pretrained.find(source)
    body = {name: own[name] for name in own if name.split(".")[1] not in ("head", SECOND_HEAD)}
    return weights.fill(body) | {
        "normalization.mean": weights.mean,
        "normalization.std": weights.std,
    }


def _inherited(experiment: Experiment, own: Arrays) -> Arrays:
    """Classes keep their part of a head by name. A new class keeps its fresh one."""
    config, class_names = experiment.config, experiment.dataset.class_names
    earlier = SavedRun.open(config.init_from)
    pairs: dict[str, Any] = {name: (earlier.config[name], config[name]) for name in _SAME_FOR_INIT}
    input_shape = experiment.dataset.train.inputs.shape[1:]
    pairs["the input shape"] = tuple(earlier.facts["input_shape"]), input_shape
    pairs["the encoder"] = earlier.facts.get("encoder", ""), experiment.dataset.encoder
    if changed := [f"{name} was {a} and is now {b}" for name, (a, b) in pairs.items() if a != b]:
        raise UserError(f"init_from {config.init_from} has another network: {'; '.join(changed)}")

    old = {name: position for position, name in enumerate(earlier.facts["class_names"])}
    sources = np.array([old.get(name, -1) for name in class_names])
    arrays = within(earlier.checkpoint.arrays, "average")
    for name, axis in _class_axes(experiment).items():
        if name in arrays:
            theirs, ours = (np.moveaxis(part[name], axis, -1) for part in (arrays, own))
            arrays[name] = np.moveaxis(np.where(sources >= 0, theirs[..., sources], ours), -1, axis)
    return arrays


def _class_axes(experiment: Experiment) -> dict[str, int]:
    """The arrays that grow with the number of classes, whatever their layers are called."""
    module = make_network(experiment.config, experiment.info.num_classes + 1)
    wider = dataclasses.replace(
        experiment, learner=dataclasses.replace(experiment.learner, module=module)
    )
    grown = jax.tree.map(
        lambda a, b: np.flatnonzero(np.not_equal(a.shape, b.shape)),
        shapes(experiment).live,
        shapes(wider).live,
    )
    return {name: int(axes[0]) for name, axes in to_arrays(grown).items() if axes.size}
