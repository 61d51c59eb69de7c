"""How timm and torchvision name a ResNet's tensors."""

import re
from collections.abc import Callable, Collection

import numpy as np

UNUSED = re.compile(r"fc\..*|.*\.num_batches_tracked")
_LEAVES = {
    "kernel": "weight",
    "scale": "weight",
    "bias": "bias",
    "mean": "running_mean",
    "var": "running_var",
}


def depth(names: Collection[str]) -> int | None:
    if "layer4.1.conv1.weight" not in names:
        return None
    if "layer1.0.conv3.weight" in names:
        return 50
    return 34 if "layer1.2.conv1.weight" in names else 18


def tensor(read: Callable[[str], np.ndarray], name: str) -> np.ndarray:
    """The value of our variable `name`, such as "layer1_0_bn1.mean", from their tensors."""
    layer, leaf = name.split(".")
    values = read(f"{layer.replace('_', '.')}.{_LEAVES[leaf]}")
    return values.transpose(2, 3, 1, 0) if values.ndim == 4 else values  # OIHW to HWIO
