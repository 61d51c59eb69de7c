"""Starts a run from the averaged weights of the run in `config.init_from`."""

import numpy as np

from adsh_prg.data.lineage import Lineage
from adsh_prg.errors import UserError
from adsh_prg.progress import logger
from adsh_prg.run_folder import RunFolder
from adsh_prg.training import cluster
from adsh_prg.training.checkpoints import Arrays, from_arrays, to_arrays
from adsh_prg.training.devices import replicate
from adsh_prg.training.experiment import Experiment
from adsh_prg.training.model import Model
from adsh_prg.training.state import TrainState
from adsh_prg.training.trained import TrainedRun

_HEAD = ("params.head.kernel", "params.head.bias")


def inherited(init_from: str, folder: RunFolder) -> Lineage:
    """A run keeps a copy, so that it resumes without the earlier one."""
    if not init_from:
        return Lineage()
    if own := folder.read("lineage"):
        return Lineage(**own["inherited"])
    return Lineage(**RunFolder(init_from).require("lineage")["own"])


def write_lineage(experiment: Experiment, folder: RunFolder) -> None:
    own = experiment.inherited.after(experiment.dataset.train, experiment.split)
    content = {"inherited": experiment.inherited._asdict(), "own": own._asdict()}
    folder.write("lineage", content, indent=None)


def from_earlier_run(experiment: Experiment, state: TrainState) -> TrainState:
    arrays: Arrays = {}

    def read() -> None:
        earlier = TrainedRun.open(experiment.config.init_from).model
        _require_same_network(earlier, experiment)
        arrays.update(_adapted(earlier, to_arrays(state.live), experiment.dataset.class_names))

    cluster.on_primary(read)
    logger.info(f"Starting from the weights of {experiment.config.init_from}.")
    weights = from_arrays(state.live, cluster.share_arrays(arrays))
    return state._replace(live=replicate(weights), average=replicate(weights))


def _require_same_network(earlier: Model, experiment: Experiment) -> None:
    config = experiment.config
    pairs = {
        f"model.{field}": (earlier.config.model[field], config.model[field])
        for field in ("name", "depth", "width", "pretrained")
    }
    pairs["data.fit"] = earlier.config.data.fit, config.data.fit
    pairs["the input shape"] = tuple(earlier.input_shape), experiment.dataset.train.inputs.shape[1:]
    if changed := [f"{name} was {a} and is now {b}" for name, (a, b) in pairs.items() if a != b]:
        raise UserError(f"init_from {config.init_from} has another network: {'; '.join(changed)}")


def _adapted(earlier: Model, fresh: Arrays, class_names: tuple[str, ...]) -> Arrays:
    """Classes keep their part of the head by name. A new class keeps its fresh one."""
    old = {name: position for position, name in enumerate(earlier.class_names)}
    sources = np.array([old.get(name, -1) for name in class_names])
    head = {
        name: np.where(sources >= 0, earlier.arrays[name][..., sources], fresh[name])
        for name in _HEAD
    }
    return earlier.arrays | head
