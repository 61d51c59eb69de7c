"""What a family of pretrained models must say of itself. `pretrained.FAMILIES` lists them."""

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np

from adsh_prg.models.network import Network

Read = Callable[[str], np.ndarray]  # a tensor of the weights' file, by name
Locate = Callable[[str], Path]  # a file of the model, by name


class Description(NamedTuple):
    """A model's size, and how it reads images. The defaults are ImageNet's."""

    depth: int
    width: int
    input_size: int = 224
    mean: Sequence[float] = (0.485, 0.456, 0.406)
    std: Sequence[float] = (0.229, 0.224, 0.225)
    resample: str = "bicubic"


class TextEncoder(Protocol):
    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        """[N, features], whose product with an image's features of unit length is a logit."""


class Family(NamedTuple):
    network: type[Network]
    describe: Callable[[Mapping[str, Any], Locate], Description]  # from config.json
    # The value of one of the network's parameters, from its name and its shape.
    tensor: Callable[[Read, str, tuple[int, ...]], np.ndarray]
    unused: re.Pattern[str]  # the tensors that the network does not need
    text_encoder: Callable[[Locate], TextEncoder] | None = None
    text_files: Sequence[str] = ()  # what that needs besides the weights
