"""Rejects an adapter or a head's start that the network cannot take, mostly before any download."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from adsh_prg import plugins
from adsh_prg.config.networks import DEFAULT_TRANSFORMER
from adsh_prg.errors import UserError
from adsh_prg.models.backbones import TRANSFORMERS
from adsh_prg.models.backbones.vit import HEAD_CHANNELS
from adsh_prg.models.weights import hub
from adsh_prg.models.weights.pretrained import FAMILIES, Pretrained, describe

_OF_ADAPTERS = ("finetune.rank", "finetune.scale", "finetune.blocks", "finetune.weights")
# The network, depth and width of the models that the docs name. Others need their config.json.
_KNOWN = {
    "facebook/dinov2-small": ("dinov2", 12, 6),
    "facebook/dinov2-base": ("dinov2", 12, 12),
    "facebook/dinov2-large": ("dinov2", 24, 16),
    "google/siglip2-base-patch16-224": ("siglip", 12, 12),
    "google/vit-base-patch16-224": ("vit", 12, 12),
    "timm/resnet18.a1_in1k": ("resnet", 18, 1),
    "timm/resnet34.a1_in1k": ("resnet", 34, 1),
    "timm/resnet50.a1_in1k": ("resnet", 50, 1),
}


def check_adapter(fields: Mapping[str, Any]) -> None:
    if not fields["finetune.adapter"]:
        if idle := [name for name in _OF_ADAPTERS if fields[name]]:
            raise UserError(f"{idle[0]} has no effect without finetune.adapter")
        return
    name, source = fields["model.name"], _source(fields)
    takers = f"finetune.adapter needs a pretrained transformer ({', '.join(TRANSFORMERS)})"
    if fields["encoder.name"]:
        raise UserError("finetune.adapter does not go with encoder.name; use --config=adapters")
    if name not in (None, *TRANSFORMERS):
        raise UserError(f"{takers}, and model.name is {name}; use --config=adapters")
    if not source:
        raise UserError(f"{takers}; set model.pretrained, for instance to {DEFAULT_TRANSFORMER}")
    if hub.is_local(source) and not Path(source).expanduser().exists():
        raise UserError(
            f"the weights {source} do not exist; a new run takes them from model.pretrained, and "
            "finetune.weights says where an earlier run's have moved"
        )
    network, depth, width = _architecture(source)
    if network not in TRANSFORMERS:
        raise UserError(f"{takers}, and model.pretrained {source} is a {network}")
    if fields["finetune.scale"] == 0:
        raise UserError("finetune.scale must be above 0")
    for field, most in (("finetune.blocks", depth), ("finetune.rank", HEAD_CHANNELS * width)):
        if fields[field] is not None and not 1 <= fields[field] <= most:
            raise UserError(f"{field} must be from 1 to {most} for {source}, not {fields[field]}")


def check_head(fields: Mapping[str, Any]) -> None:
    start, source = fields["finetune.head_start"], _source(fields)
    if fields["model.head"] == "cosine" and plugins.is_plugin(fields["model.name"] or ""):
        raise UserError("model.head=cosine is for the bundled networks; yours has its own head")
    if start not in (None, "random") and plugins.is_plugin(fields["model.name"] or ""):
        raise UserError(f"finetune.head_start={start} is for the bundled networks")
    if start == "names" and not (source and FAMILIES[_architecture(source)[0]].text_encoder):
        raise UserError(
            "finetune.head_start=names needs a model.pretrained that reads text, "
            "such as google/siglip2-base-patch16-224"
        )


def check_head_start(config: ConfigDict, class_names: Sequence[str]) -> None:
    """What can be told only once the data is read."""
    start = config.finetune.head_start
    if start != "random" and not (config.model.pretrained or config.pretrain.steps):
        raise UserError(f"finetune.head_start={start} needs model.pretrained or pretrain.steps")
    if config.data.classes and start != "names":
        raise UserError("data.classes is for fit, or for finetune.head_start=names")
    if missing := [name for name in config.data.classes if name not in class_names]:
        raise UserError(f"data.classes has {missing[0]!r}, and a network needs a label of it")


def _source(fields: Mapping[str, Any]) -> str | None:
    """None while it depends on the data."""
    source = fields["finetune.weights"] or fields["model.pretrained"]
    return DEFAULT_TRANSFORMER if source is None and fields["finetune.adapter"] else source


def _architecture(source: str) -> tuple[str, int, int]:
    if hub.is_local(source):
        weights = Pretrained.find(source)
        return weights.network, weights.depth, weights.width
    if known := _KNOWN.get(source.partition("@")[0]):
        return known
    network, description = describe(source)
    return network, description.depth, description.width
