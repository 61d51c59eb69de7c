"""Gives weights BatchNorm statistics of their own, fitted to clean inputs."""

import math
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from adsh_prg.core import network
from adsh_prg.core.state import Variables
from adsh_prg.models.network import Network
from adsh_prg.parallel.devices import AXIS, local_share, replicate, shard
from adsh_prg.training.assembly.experiment import Experiment


def calibrator(
    experiment: Experiment, rows: np.ndarray, batch_size: int
) -> Callable[[Variables], Variables]:
    """It reads those rows of the training set, and fills the last batch with repeats.

    A user's network keeps the running statistics, since it does not give a batch's own.
    """
    config, module = experiment.config, experiment.learner.module
    is_fixed = config.model.pretrained and config.finetune.statistics == "fixed"
    if is_fixed or not (len(rows) and isinstance(module, Network)):
        return lambda variables: variables
    batches = np.resize(rows, (math.ceil(len(rows) / batch_size), batch_size))

    def statistics(variables: Variables, inputs: jax.Array) -> Any:
        scaled = network.scaled(variables, inputs)
        return network.apply(module, variables, scaled, jax.random.key(0)).collections[
            "batch_stats"
        ]

    measure = jax.pmap(statistics, AXIS, in_axes=(None, 0), out_axes=None)

    def calibrated(variables: Variables) -> Variables:
        if "batch_stats" not in variables:
            return variables
        inputs = experiment.dataset.train.inputs
        measured = [measure(variables, shard(inputs[local_share(rows)])) for rows in batches]
        pooled = jax.tree.map(
            _pooled, *jax.device_get(measured), is_leaf=lambda node: "mean" in node
        )
        return {**variables, "batch_stats": replicate(pooled)}

    return calibrated


def _pooled(*layers: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    means, variances = (np.stack([layer[name] for layer in layers]) for name in ("mean", "var"))
    return {"mean": means.mean(0), "var": variances.mean(0) + means.var(0)}
