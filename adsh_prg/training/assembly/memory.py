"""Refuses a run that cannot fit, before anything of its size is allocated."""

from typing import Any

import jax
import jax.numpy as jnp
import psutil

from adsh_prg.core import frozen, network
from adsh_prg.core.state import Variables
from adsh_prg.errors import UserError
from adsh_prg.training.assembly import start
from adsh_prg.training.assembly.experiment import Experiment


def require_memory(experiment: Experiment) -> None:
    """It counts less than a step needs, so that it never refuses a run that would fit."""
    info, learner, config = experiment.info, experiment.learner, experiment.config
    batch = info.batch_size + (info.pool_batch_size if learner.method.uses_pool else 0)
    if config.pretrain.steps:
        batch = max(batch, 2 * config.pretrain.batch_size * config.pretrain.view_scale**2)
    state, example = start.shapes(experiment), jnp.asarray(experiment.dataset.train.inputs[:1])

    def outputs(variables: Variables) -> Any:
        inputs, rngs = network.scaled(variables, example), jax.random.key(0)
        options: dict[str, Any] = {
            "rngs": rngs,
            "mutable": "intermediates",
            "capture_intermediates": True,
        }
        own = {name: tree for name, tree in variables.items() if name != "normalization"}
        return learner.module.apply(own, inputs, train=False, **options)[1]

    state_bytes, activations = (
        sum(leaf.size * leaf.dtype.itemsize for leaf in jax.tree.leaves(tree))
        for tree in (state, jax.eval_shape(outputs, frozen.completed(state.live, state.frozen)))
    )
    kept_share = 0 if config.model.pretrained and config.finetune.frozen_stages else 0.5
    if config.finetune.adapter:
        kept_share = 0.25 * config.finetune.blocks / config.model.depth
    needed = state_bytes + kept_share * activations * batch / jax.device_count()
    if needed > (available := _device_bytes()):
        raise UserError(
            f"this network and batch need over {needed / 1e9:,.0f} GB of memory, and a device has "
            f"{available / 1e9:,.0f}; lower model.width, model.depth, batch_size or the image size"
        )


def _device_bytes() -> int:
    on_device = (jax.local_devices()[0].memory_stats() or {}).get("bytes_limit")
    return on_device or psutil.virtual_memory().total
