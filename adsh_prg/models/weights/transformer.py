"""How the `transformers` library describes and names a ViT or a DINOv2."""

import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from adsh_prg.models.backbones.vit import HEAD_CHANNELS, MLP_RATIO, Dinov2, ViT
from adsh_prg.models.weights.hub import Unusable

Read = Callable[[str], np.ndarray]

NETWORKS = {"vit": ViT, "dinov2": Dinov2}
UNUSED = re.compile(r"classifier\.|pooler\.|embeddings\.mask_token")
_OWN_LAYERS = ("norm1", "norm2", "hidden", "output2")
_THEIR_LAYERS = {
    "vit": ("layernorm_before", "layernorm_after", "intermediate.dense", "output.dense"),
    "dinov2": ("norm1", "norm2", "mlp.fc1", "mlp.fc2"),
}
_CUBIC = -0.75  # PyTorch's; Pillow and JAX have −0.5


def architecture(config: Mapping[str, Any]) -> tuple[str, int, int]:
    """The network's name, depth and width."""
    name, heads = config["model_type"], config["num_attention_heads"]
    needed = {
        "hidden_size": HEAD_CHANNELS * heads,
        "intermediate_size": MLP_RATIO * HEAD_CHANNELS * heads,
        "mlp_ratio": MLP_RATIO,
        "patch_size": NETWORKS[name].patch,
        "layer_norm_eps": NETWORKS[name].epsilon,
        "hidden_act": "gelu",
        "num_channels": 3,
        "qkv_bias": True,
        "use_swiglu_ffn": False,
    }
    for key, value in needed.items():
        if config.get(key, value) != value:
            raise Unusable(f" is not supported: its {key} is {config[key]}, not {value}")
    return name, int(config["num_hidden_layers"]), int(heads)


def preprocessing(config: Mapping[str, Any], processor: Mapping[str, Any]) -> dict[str, Any]:
    """What differs from ImageNet's. DINOv2's `image_size` is only that of its position table."""
    is_vit = config["model_type"] == "vit"
    found = {"mean": [0.5] * 3, "std": [0.5] * 3} if is_vit else {}
    found |= {
        key: processor[f"image_{key}"] for key in ("mean", "std") if f"image_{key}" in processor
    }
    return found | {"input_size": [config.get("image_size", 224) if is_vit else 224]}


def tensor(network: str, read: Read, name: str, shape: tuple[int, ...]) -> np.ndarray:
    """The value of our parameter `name`, such as "block03.qkv.kernel", from their tensors."""
    layer, _, inner = name.partition(".")
    if layer == "embedding_class":
        return read("embeddings.cls_token")[0, 0] + read("embeddings.position_embeddings")[0, 0]
    if layer == "embedding_positions":
        table = read("embeddings.position_embeddings")[0, 1:]
        side = round(len(table) ** 0.5)
        rows, columns = (_bicubic(side, size) for size in shape[:2])
        return columns @ np.tensordot(rows, table.reshape(side, side, -1), 1)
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
