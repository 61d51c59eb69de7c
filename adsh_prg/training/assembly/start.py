"""The state that a run starts from: fresh, pretrained, an earlier run's, or its own checkpoint."""

import dataclasses
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from ml_collections import ConfigDict

from adsh_prg.config.loading import to_fields
from adsh_prg.core import TrainState, frozen
from adsh_prg.core.network import METHOD_PARAMETERS, with_method_parameters
from adsh_prg.core.state import Variables
from adsh_prg.data.dataset import Rows, chunks
from adsh_prg.data.randomness import stream
from adsh_prg.errors import UserError
from adsh_prg.inference.frozen_body import find_weights, read_body, trains
from adsh_prg.inference.trained import TrainedRun
from adsh_prg.models import scaling
from adsh_prg.models.architecture import Architecture
from adsh_prg.models.network import Network, initial_variables
from adsh_prg.parallel import cluster
from adsh_prg.parallel.devices import replicate
from adsh_prg.progress import logger
from adsh_prg.runs.checkpoints import Arrays, from_arrays, to_arrays, variables_of, within
from adsh_prg.runs.saved import current_record
from adsh_prg.training.assembly.experiment import Experiment
from adsh_prg.training.assembly.head_start import first_heads
from adsh_prg.training.carry import Progress

_SCALING_SAMPLE = 2048
# What a run must share with the one in `init_from`, with the values that a project's probe has.
_SAME_FOR_INIT = {
    **{"model.name": "linear", "model.depth": 1, "model.width": 1, "model.head": "linear"},
    **{"model.pretrained": "", "data.fit": "stretch", "finetune.adapter": ""},
    **{"finetune.rank": 0, "finetune.scale": 0, "finetune.blocks": 0},
}


def fresh(experiment: Experiment) -> Progress:
    config, learner, inputs = experiment.config, experiment.learner, experiment.dataset.train.inputs
    normalization = _fitted_scaling(experiment)
    variables = _drawn(experiment, normalization, config.seed)
    key = jax.random.key(config.seed, impl="threefry2x32")
    state = jax.jit(learner.init)(key, inputs[:1], variables, normalization)
    return placed(Progress.starting(state, experiment.info, experiment.draws.remembered_steps))


def first(
    experiment: Experiment,
    check_stop: Callable[[], None] = lambda: None,
    backbone: Arrays | None = None,
) -> Progress:
    """With the weights that the config says to start from, and those that pretraining has left."""
    config, learner, progress = experiment.config, experiment.learner, fresh(experiment)
    if not (config.init_from or config.model.pretrained or backbone):
        return progress
    variables = frozen.completed(progress.state.live, progress.state.frozen)
    if config.init_from and not _starts_from_fit(experiment):
        variables = _loaded(variables, config.init_from, partial(_inherited, experiment))
    else:
        if config.model.pretrained:
            variables = _loaded(variables, config.model.pretrained, partial(_pretrained, config))
        if backbone:
            variables = _loaded(variables, "the pretraining", lambda own: backbone)
        heads = first_heads(experiment, replicate(variables), bool(config.init_from), check_stop)
        variables["params"].update(jax.device_get(heads))
    key = jax.random.fold_in(jax.random.key(config.seed, impl="threefry2x32"), 1)
    example: Any = experiment.dataset.train.inputs[:1]
    variables = with_method_parameters(learner.module, learner.method, variables, key, example)
    trained, body = frozen.split(variables, learner.trains)
    state = progress.state._replace(live=trained, average=trained, frozen=body)
    return placed(progress._replace(state=state))


def before_pretraining(experiment: Experiment, rows: np.ndarray, with_weights: bool) -> Variables:
    """They depend on the images in `rows` and on `pretrain.seed`, and on no label."""
    config, module = experiment.config, experiment.learner.module
    seed, example = config.pretrain.seed, experiment.dataset.train.inputs[:1]
    sample = stream(seed, "normalization").permutation(rows)[:_SCALING_SAMPLE]
    normalization = _fitted_scaling(experiment, sample)
    variables = _drawn(experiment, normalization, seed)
    if variables is None:
        key = jax.random.key(seed, impl="threefry2x32")
        inputs = normalization(jnp.asarray(example))
        variables = jax.jit(partial(module.init, train=False))(key, inputs)
    variables = {**variables, "normalization": normalization}
    if config.model.pretrained and with_weights:
        return _loaded(variables, config.model.pretrained, partial(_pretrained, config))
    return variables


def weights_digest(config: ConfigDict) -> str | None:
    """Of the pretrained weights, if there are any."""
    if not config.model.pretrained:
        return None
    return cluster.on_primary(lambda: find_weights(to_fields(config)).digest)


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
    if experiment.config.finetune.adapter:
        weights, inputs = (
            find_weights(to_fields(experiment.config)),
            experiment.dataset.train.inputs,
        )
        restored["frozen"] = read_body(weights, experiment.learner.module, inputs.shape[1:])
    return placed(Progress(TrainState(**restored), *beside))


def shapes(experiment: Experiment) -> TrainState:
    example, scale = experiment.dataset.train.inputs[:1], _fitted_scaling(experiment)
    return jax.eval_shape(experiment.learner.init, jax.random.key(0), example, None, scale)


def placed(progress: Any) -> Any:
    """Through the host, so that no two leaves share a buffer when the step donates them."""
    return replicate(jax.tree.map(np.array, progress))


def _drawn(experiment: Experiment, normalization: scaling.Scaling, seed: int) -> Variables | None:
    """A bundled network's random variables. A user's network draws its own."""
    module, example = experiment.learner.module, experiment.dataset.train.inputs[:1]
    if not isinstance(module, Network):
        return None
    shape = jax.eval_shape(lambda x: normalization(x), example).shape[1:]
    rng = stream(seed, "weights")
    return initial_variables(module, shape, rng, experiment.config.model.head_init)


def _fitted_scaling(experiment: Experiment, rows: np.ndarray | None = None) -> scaling.Scaling:
    if experiment.config.model.pretrained:  # The weights' own also spreads grey over RGB.
        return scaling.Standard(*np.ones((2, 3), np.float32))
    if rows is None:
        rows = experiment.seen_rows(_SCALING_SAMPLE, "normalization")
    sample = Rows(experiment.dataset.train.inputs, np.sort(rows))
    if experiment.dataset.holds_vectors:
        return scaling.Robust.fit(sample[:])
    return scaling.Standard.fit(lambda: chunks(sample))


def _starts_from_fit(experiment: Experiment) -> bool:
    """Whether a pretrained network takes over from a model that reads an encoder's features."""
    config = experiment.config
    if not config.model.pretrained:
        return False
    if not cluster.on_primary(lambda: current_record(config.init_from).encoder):
        return False
    if len(experiment.split.validation) and not experiment.dataset.train.names:
        raise UserError(
            f"init_from {config.init_from} may have learnt from the labels that this run holds "
            "out, since arrays have no paths to tell by; set split.holdout=0, or add a test set"
        )
    return True


def _loaded(variables: Variables, origin: str, read: Callable[[Arrays], Arrays]) -> Variables:
    """`read` gets the fresh arrays, and returns those that replace them."""
    arrays: Arrays = {}
    own = {name: tree for name, tree in variables.items() if name != "normalization"}

    def read_all() -> None:
        arrays.update(to_arrays(own))
        arrays.update(read(arrays))

    cluster.on_primary(read_all)
    logger.info(f"Starting from the weights of {origin}.")
    arrays = cluster.share_arrays(arrays)
    return {**from_arrays(own, arrays), "normalization": variables_of(arrays)["normalization"]}


def _pretrained(config: ConfigDict, own: Arrays) -> Arrays:
    """The heads and the adapters stay fresh."""
    weights = find_weights(to_fields(config))
    body = {name: own[name] for name in own if not trains(tuple(name.split(".")[1:]))}
    return weights.fill(body) | {
        "normalization.mean": weights.mean,
        "normalization.std": weights.std,
    }


def _inherited(experiment: Experiment, own: Arrays) -> Arrays:
    """Classes keep their part of a head by name. A new class keeps its fresh one."""
    config, class_names = experiment.config, experiment.dataset.class_names
    earlier = TrainedRun.open(config.init_from)
    record = earlier.record
    then = {**_SAME_FOR_INIT, **record.fields}
    pairs: dict[str, Any] = {name: (then[name], config[name]) for name in _SAME_FOR_INIT}
    pairs["the input shape"] = tuple(record.input_shape), experiment.dataset.train.inputs.shape[1:]
    pairs["the encoder"] = record.encoder, experiment.dataset.encoder
    if config.finetune.adapter and then["finetune.adapter"]:
        del pairs["model.pretrained"]  # The same weights may lie elsewhere by now.
        digest = find_weights(to_fields(config)).digest
        pairs["the frozen weights' digest"] = record.frozen_weights, digest
    if changed := [f"{name} was {a} and is now {b}" for name, (a, b) in pairs.items() if a != b]:
        raise UserError(f"init_from {config.init_from} has another network: {'; '.join(changed)}")

    old = {name: position for position, name in enumerate(record.class_names)}
    old |= {name: position for position, name in enumerate(earlier.renamed or ())}
    sources = np.array([old.get(name, -1) for name in class_names])
    # The method's parameters start anew, as its state does.
    saved = within(earlier.checkpoint.arrays, "average")
    arrays = {name: x for name, x in saved.items() if METHOD_PARAMETERS not in name.split(".")}
    for name, axis in _class_axes(experiment).items():
        if name in arrays:
            theirs, ours = (np.moveaxis(part[name], axis, -1) for part in (arrays, own))
            arrays[name] = np.moveaxis(np.where(sources >= 0, theirs[..., sources], ours), -1, axis)
    return _pretrained(config, own) | arrays if config.finetune.adapter else arrays


def _class_axes(experiment: Experiment) -> dict[str, int]:
    """The arrays that grow with the number of classes, whatever their layers are called."""
    module = Architecture.of(to_fields(experiment.config)).module(
        experiment.info.num_classes + 1, experiment.config.dtype
    )
    wider = dataclasses.replace(
        experiment, learner=dataclasses.replace(experiment.learner, module=module)
    )
    grown = jax.tree.map(
        lambda a, b: np.flatnonzero(np.not_equal(a.shape, b.shape)),
        shapes(experiment).live,
        shapes(wider).live,
    )
    return {name: int(axes[0]) for name, axes in to_arrays(grown).items() if axes.size}
