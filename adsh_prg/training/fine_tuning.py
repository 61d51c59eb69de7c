"""Starts a run from the pretrained weights in `config.model.pretrained`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jax
from ml_collections import ConfigDict

from adsh_prg.config import from_fields, to_fields
from adsh_prg.data.images import DEFAULT_SIDE
from adsh_prg.errors import UserError
from adsh_prg.models.pretrained import Pretrained, is_file_name
from adsh_prg.progress import logger
from adsh_prg.training import cluster
from adsh_prg.training.checkpoints import Arrays, from_arrays, to_arrays
from adsh_prg.training.devices import replicate
from adsh_prg.training.state import TrainState

DEFAULT_WEIGHTS = "timm/resnet18.a1_in1k"
CPU_INPUT_SIZE = 96
_FROM_WEIGHTS = ("model.depth", "finetune.input_size")


def with_weights_chosen(config: ConfigDict, earlier: Mapping[str, Any]) -> ConfigDict:
    """Fills the open fields that follow from the weights. The data's size depends on them.

    `earlier` holds the fields of the run that this one continues, which spare it the network.
    """
    fields = to_fields(config)

    def choose(name: str, value: Any, known: Mapping[str, Any] = earlier) -> Any:
        if fields[name] is None:
            fields[name] = known.get(name, value)
        return fields[name]

    is_folder = config.data.source and Path(config.data.source).expanduser().is_dir()
    default = DEFAULT_WEIGHTS if is_folder and not config.model.name else ""
    source = choose("model.pretrained", default)
    if not source:
        choose("finetune.input_size", 0)
        choose("data.default_side", DEFAULT_SIDE)
        return from_fields(fields)

    if is_file_name(source):
        fields["model.pretrained"] = source = str(Path(source).expanduser().absolute())
    if earlier.get("model.pretrained") == source:
        depth, size = (earlier[name] for name in _FROM_WEIGHTS)
    else:
        weights = Pretrained.find(source)
        on_cpu = jax.default_backend() == "cpu"
        depth, size = weights.depth, CPU_INPUT_SIZE if on_cpu else weights.input_size
        asked = [side for side in (config.data.height, config.data.width) if side]
        size = max(size, min(asked, default=0))
    for name, value in {"model.name": "resnet", "model.depth": depth, "model.width": 1}.items():
        if choose(name, value, {}) != value:
            raise UserError(
                f"{name} is {fields[name]}, but {source} has {value}; "
                "to train from scratch, add --config.model.pretrained="
            )
    choose("data.default_side", choose("finetune.input_size", size, {}) or size, {})
    return from_fields(fields)


def from_pretrained(source: str, state: TrainState) -> TrainState:
    """The head stays fresh."""
    arrays: Arrays = {}

    def read() -> None:
        weights = Pretrained.find(source)
        fresh = to_arrays(state.live)
        layers = {name: fresh[name] for name in fresh if not name.startswith("normalization.")}
        arrays.update(weights.fill(layers))
        arrays.update({"normalization.mean": weights.mean, "normalization.std": weights.std})

    cluster.on_primary(read)
    logger.info(f"Starting from the weights of {source}.")
    weights = from_arrays(state.live, cluster.share_arrays(arrays))
    return state._replace(live=replicate(weights), average=replicate(weights))
