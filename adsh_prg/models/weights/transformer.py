"""How the `transformers` library describes and names a ViT or a DINOv2."""

import functools
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from adsh_prg.models.backbones.vit import HEAD_CHANNELS, MLP_RATIO, Dinov2, ViT
from adsh_prg.models.weights.family import Description, Family, Locate, Read
from adsh_prg.models.weights.hub import WORKING, Unusable, read_json

_UNUSED = re.compile(r"classifier\.|pooler\.|embeddings\.mask_token")
_OWN_LAYERS = ("norm1", "norm2", "hidden", "output2")
_THEIR_LAYERS = {
    "vit": ("layernorm_before", "layernorm_after", "intermediate.dense", "output.dense"),
    "dinov2": ("norm1", "norm2", "mlp.fc1", "mlp.fc2"),
}
_CUBIC = -0.75  # PyTorch's; Pillow and JAX have −0.5


def require_shape(config: Mapping[str, Any], heads: int, **further: Any) -> None:
    """What a config leaves out is taken to be as needed."""
    needed = {
        "hidden_size": HEAD_CHANNELS * heads,
        "intermediate_size": MLP_RATIO * HEAD_CHANNELS * heads,
        "mlp_ratio": MLP_RATIO,
        "num_channels": 3,
        "qkv_bias": True,
        "use_swiglu_ffn": False,
    }
    for key, value in (needed | further).items():
        if config.get(key, value) != value:
            raise Unusable(f" is not supported: its {key} is {config[key]}, not {value}. {WORKING}")


def with_normalization(description: Description, locate: Locate) -> Description:
    """That of the model's own preprocessor, where it has one."""
    processor = read_json(locate("preprocessor_config.json"))
    mean = processor.get("image_mean", description.mean)
    return description._replace(mean=mean, std=processor.get("image_std", description.std))


def _describe(network: type[ViT], config: Mapping[str, Any], locate: Locate) -> Description:
    heads = int(config["num_attention_heads"])
    own = {"patch_size": network.patch, "layer_norm_eps": network.epsilon, "hidden_act": "gelu"}
    require_shape(config, heads, **own)
    description = Description(int(config["num_hidden_layers"]), heads)
    if network is ViT:  # DINOv2's `image_size` is only that of its position table.
        size, half = int(config.get("image_size", 224)), (0.5,) * 3
        description = description._replace(input_size=size, mean=half, std=half)
    return with_normalization(description, locate)


def resized_positions(table: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """A square grid's [patches, D] as [rows, columns, D]."""
    side = round(len(table) ** 0.5)
    rows, columns = (_bicubic(side, size) for size in shape[:2])
    return columns @ np.tensordot(rows, table.reshape(side, side, -1), 1)


def _tensor(network: str, read: Read, name: str, shape: tuple[int, ...]) -> np.ndarray:
    """The value of our parameter `name`, such as "block03.qkv.kernel", from their tensors."""
    layer, _, inner = name.partition(".")
    if layer == "embedding_class":
        return read("embeddings.cls_token")[0, 0] + read("embeddings.position_embeddings")[0, 0]
    if layer == "embedding_positions":
        return resized_positions(read("embeddings.position_embeddings")[0, 1:], shape)
    leaf = "bias" if name.endswith("bias") else "weight"
    if layer == "embedding":
        values = read(f"embeddings.patch_embeddings.projection.{leaf}")
        return values if leaf == "bias" else values.transpose(2, 3, 1, 0).reshape(-1, len(values))
    if layer == "norm":
        return read(f"layernorm.{leaf}")

    block, part = f"encoder.layer.{int(layer.removeprefix('block'))}", inner.partition(".")[0]
    if part.startswith("scale"):
        return read(f"{block}.layer_{part}.lambda1")
    theirs = {
        "qkv": [f"attention.attention.{role}" for role in ("query", "key", "value")],
        "output1": ["attention.output.dense"],
        **{own: [their] for own, their in zip(_OWN_LAYERS, _THEIR_LAYERS[network], strict=True)},
    }
    return np.concatenate([read(f"{block}.{their}.{leaf}") for their in theirs[part]]).T


def _bicubic(old: int, new: int) -> np.ndarray:
    """[new, old] weights of PyTorch's bicubic resize, which does not antialias."""
    centres = (np.arange(new)[:, None] + 0.5) * old / new - 0.5
    taps = np.floor(centres).astype(int) + np.arange(-1, 3)
    distance = np.abs(centres - taps)
    near = ((_CUBIC + 2) * distance - (_CUBIC + 3)) * distance**2 + 1
    far = _CUBIC * (((distance - 5) * distance + 8) * distance - 4)
    weights = np.zeros((new, old), np.float32)
    positions = np.arange(new)[:, None], taps.clip(0, old - 1)
    np.add.at(weights, positions, np.where(distance <= 1, near, far))
    return weights


def _family(name: str, network: type[ViT]) -> Family:
    describe, tensor = functools.partial(_describe, network), functools.partial(_tensor, name)
    return Family(network, describe, tensor, _UNUSED)


VIT, DINOV2 = _family("vit", ViT), _family("dinov2", Dinov2)
