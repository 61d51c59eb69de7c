"""Chooses the values that a config leaves open."""

from collections.abc import Mapping
from typing import Any

import jax
from ml_collections import ConfigDict

from adsh_prg.config import from_fields, to_fields
from adsh_prg.config_checks import check_depth
from adsh_prg.data.dataset import Dataset
from adsh_prg.training.experiment import NETWORKS

DEFAULT_HOLDOUT = 0.2


def open_fields(config: ConfigDict) -> list[str]:
    return [name for name, value in to_fields(config).items() if value is None]


def resolve(
    config: ConfigDict, dataset: Dataset, earlier: Mapping[str, Any] | None = None
) -> ConfigDict:
    """Fills each open field: with the `earlier` choice of the same run, or by its rule.

    Open `steps` have no rule: `pace.steps_for` measures them.
    """
    fields = to_fields(config)

    def choose(name: str, value: Any) -> Any:
        if fields[name] is None:
            fields[name] = (earlier or {}).get(name, value)
        return fields[name]

    steps, on_cpu = config.steps or (earlier or {})["steps"], jax.default_backend() == "cpu"
    choose("steps", steps)
    choose("dtype", "float32" if on_cpu else "bfloat16")
    if fields["model.name"] is None:
        choose("model.width", 2)
    for_images = "convnet" if on_cpu else "wide_resnet"
    name = choose("model.name", "mlp" if len(dataset.train.inputs.shape) == 2 else for_images)
    check_depth(name, choose("model.depth", NETWORKS[name].depth))
    choose("model.width", NETWORKS[name].width)

    log_every = choose("log_every", min(1024, max(1, steps // 50)))
    choose("eval_every", log_every * max(1, min(4096, steps // 10) // log_every))
    choose("checkpoint_every", min(4096, max(1, steps // 4)))

    # The paper's 512 and 1024, scaled down for a short run.
    every = choose("refresh.every", min(512, max(1, steps // 16)))
    choose("refresh.start", 2 * every)
    drawn_per_period = every * config.batch_size * config.unlabeled_ratio
    choose("refresh.sample_size", min(65_536, drawn_per_period))

    choose("split.seed", config.seed)
    choose("split.pool_shape", "consistent" if config.split.protocol == "long_tail" else "all")
    choose("split.pool_gamma", config.split.gamma)
    choose("split.holdout", 0.0 if dataset.test else DEFAULT_HOLDOUT)
    return from_fields(fields)
