"""How timm and torchvision name a ResNet's tensors."""

import re
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from adsh_prg.models.backbones.resnet import ResNet
from adsh_prg.models.weights import hub
from adsh_prg.models.weights.family import Description, Family, Locate, Read

_UNUSED = re.compile(r"fc\..*|.*\.num_batches_tracked")
_LEAVES = {
    "kernel": "weight",
    "scale": "weight",
    "bias": "bias",
    "mean": "running_mean",
    "var": "running_var",
}


def _depth(names: Collection[str]) -> int | None:
    if "layer4.1.conv1.weight" not in names:
        return None
    if "layer1.0.conv3.weight" in names:
        return 50
    return 34 if "layer1.2.conv1.weight" in names else 18


def _tensor(read: Read, name: str, shape: tuple[int, ...]) -> np.ndarray:
    """The value of our variable `name`, such as "layer1_0_bn1.mean", from their tensors."""
    layer, leaf = name.split(".")
    values = read(f"{layer.replace('_', '.')}.{_LEAVES[leaf]}")
    return values.transpose(2, 3, 1, 0) if values.ndim == 4 else values  # OIHW to HWIO


def _describe(config: Mapping[str, Any], locate: Locate) -> Description:
    with hub.opened(locate(hub.WEIGHTS)) as file:
        depth = _depth(file.keys())
    if depth is None:
        raise hub.Unusable(f" is not {hub.SUPPORTED}")
    given, usual = config.get("pretrained_cfg", {}), Description(depth, 1)
    size = int(given.get("input_size", [usual.input_size])[-1])
    return Description(depth, 1, size, given.get("mean", usual.mean), given.get("std", usual.std))


RESNET = Family(ResNet, _describe, _tensor, _UNUSED)
