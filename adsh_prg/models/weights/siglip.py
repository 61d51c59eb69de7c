"""How the `transformers` library describes and names a SigLIP, and how that reads a text."""

import contextlib
import re
from collections.abc import Mapping, Sequence
from typing import Any

import flax.traverse_util
import jax
import numpy as np
from PIL import Image

from adsh_prg.errors import UserError
from adsh_prg.models.backbones.siglip import EPSILON, Siglip, SiglipText
from adsh_prg.models.weights import hub
from adsh_prg.models.weights.family import Description, Family, Locate, Read
from adsh_prg.models.weights.transformer import require_shape, resized_positions, with_normalization

_DEFAULT_SIZE = 12  # blocks and heads
_SECOND_VOCABULARY = 256_000  # SigLIP 1 has 32,000 or 250,000.
_TOKENIZER, _TOKENIZER_CONFIG = "tokenizer.json", "tokenizer_config.json"
_LAYERS = {
    "qkv": ["self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"],
    "output1": ["self_attn.out_proj"],
    "norm1": ["layer_norm1"],
    "norm2": ["layer_norm2"],
    "hidden": ["mlp.fc1"],
    "output2": ["mlp.fc2"],
}
_POOLING_LAYERS = {
    "output1": "attention.out_proj",
    "norm2": "layernorm",
    "hidden": "mlp.fc1",
    "output2": "mlp.fc2",
}


def _describe(config: Mapping[str, Any], locate: Locate) -> Description:
    vision, half = config["vision_config"], (0.5,) * 3
    depth, heads = _checked_size(vision)
    size, processor = int(vision.get("image_size", 224)), locate("preprocessor_config.json")
    usual = Image.Resampling.BILINEAR if _is_second(config) else Image.Resampling.BICUBIC
    is_bilinear = hub.read_json(processor).get("resample", usual) == Image.Resampling.BILINEAR
    resample = "bilinear" if is_bilinear else "bicubic"
    return with_normalization(Description(depth, heads, size, half, half, resample), locate)


def _checked_size(tower: Mapping[str, Any]) -> tuple[int, int]:
    heads = int(tower.get("num_attention_heads", _DEFAULT_SIZE))
    own = {"patch_size": Siglip.patch, "layer_norm_eps": EPSILON, "hidden_act": "gelu_pytorch_tanh"}
    require_shape(tower, heads, **own)
    return int(tower.get("num_hidden_layers", _DEFAULT_SIZE)), heads


def _image_tensor(read: Read, name: str, shape: tuple[int, ...]) -> np.ndarray:
    layer, part, *_ = *name.split("."), ""
    if layer == "embedding_positions":
        return resized_positions(read("vision_model.embeddings.position_embedding.weight"), shape)
    if layer == "embedding":
        values = read(f"vision_model.embeddings.patch_embedding.{_leaf(name)}")
        return values if values.ndim == 1 else values.transpose(2, 3, 1, 0).reshape(-1, len(values))
    if layer == "norm":
        return read(f"vision_model.post_layernorm.{_leaf(name)}")
    if layer != "pooling":
        return _block_tensor(read, "vision_model", name)
    if part == "embedding_probe":
        return read("vision_model.head.probe")[0, 0]
    if part in _POOLING_LAYERS:
        return read(f"vision_model.head.{_POOLING_LAYERS[part]}.{_leaf(name)}").T
    packed = read(f"vision_model.head.attention.in_proj_{_leaf(name)}")
    return np.split(packed, 3)[["query", "key", "value"].index(part)].T


def _text_tensor(read: Read, name: str) -> np.ndarray:
    layer = name.partition(".")[0]
    if layer == "embedding_positions":
        return read("text_model.embeddings.position_embedding.weight")
    if layer == "norm":
        return read(f"text_model.final_layer_norm.{_leaf(name)}")
    if layer == "projection":
        return read(f"text_model.head.{_leaf(name)}").T
    return _block_tensor(read, "text_model", name)


def _block_tensor(read: Read, tower: str, name: str) -> np.ndarray:
    layer, part, _ = name.split(".")
    block = f"{tower}.encoder.layers.{int(layer.removeprefix('block'))}"
    return np.concatenate([read(f"{block}.{their}.{_leaf(name)}") for their in _LAYERS[part]]).T


def _leaf(name: str) -> str:
    return "bias" if name.endswith("bias") else "weight"


def _is_second(config: Mapping[str, Any]) -> bool:
    """For a folder that lacks the files which say how the model pads and resizes."""
    return bool(config["text_config"].get("vocab_size") == _SECOND_VOCABULARY)


def _padding_of(locate: Locate) -> int:
    """The token that the model's own files name. SigLIP 1 pads with its end of text, which is 1."""
    content = hub.read_json(locate(_TOKENIZER))  # Versions of `tokenizers` show it differently.
    if content.get("padding"):
        return int(content["padding"]["pad_id"])
    token = None
    with contextlib.suppress(hub.Unusable):  # An offline cache may lack that file.
        token = hub.read_json(locate(_TOKENIZER_CONFIG)).get("pad_token")
    if not isinstance(token, str):
        return 0 if _is_second(hub.read_json(locate("config.json"))) else 1
    added = {each["content"]: each["id"] for each in content["added_tokens"]}
    return int(added[token] if token in added else content["model"]["vocab"][token])


class _TextEncoder:
    """The table of tokens is most of the file, so only the rows that a text needs are read."""

    def __init__(self, locate: Locate) -> None:
        import tokenizers

        config = hub.read_json(locate("config.json"))["text_config"]
        self._path, module = locate(hub.WEIGHTS), SiglipText(_checked_size(config)[0])
        if not (tokenizer_file := locate(_TOKENIZER)).is_file():
            raise hub.Unusable(f": {tokenizer_file} does not exist")
        tokenizer: Any = tokenizers.Tokenizer.from_file(str(tokenizer_file))
        self._padding = _padding_of(locate)
        # From version 1 on it must be compiled, and transformers still installs an earlier one.
        self._tokenizer = tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
        with hub.opened(self._path) as file:

            def read(name: str) -> np.ndarray:
                return file.get_tensor(name).astype(np.float32)

            self._length, channels = _text_tensor(read, "embedding_positions").shape
            example = jax.ShapeDtypeStruct((1, self._length, channels), np.float32)
            shapes = jax.eval_shape(module.init, jax.random.key(0), example)["params"]
            names = flax.traverse_util.flatten_dict(shapes, sep=".")
            params = {name: jax.device_put(_text_tensor(read, name)) for name in names}
            self._scale = np.exp(read("logit_scale")[0])
        self._variables = {"params": flax.traverse_util.unflatten_dict(params, ".")}
        self._apply = jax.jit(module.apply)

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        all_tokens, found = [self._tokens(text) for text in texts], []
        with hub.opened(self._path) as file:
            table = file.get_slice("text_model.embeddings.token_embedding.weight")
            for tokens in all_tokens:
                rows = np.concatenate([table[at : at + 1] for at in tokens], dtype=np.float32)
                found.append(np.asarray(self._apply(self._variables, rows[None]))[0])
        return self._scale * np.array(found) / np.linalg.norm(found, axis=1, keepdims=True)

    def _tokens(self, text: str) -> list[int]:
        encoded = self._tokenizer.encode(text.lower())  # It was trained on lower case.
        tokens = list(encoded.ids)[: sum(encoded.attention_mask)]  # Only SigLIP 2's file pads.
        if len(tokens) > self._length:
            raise UserError(
                f"the text {text[:60]!r}... has {len(tokens)} tokens, and the encoder reads "
                f"{self._length}; shorten it to about {self._length // 2} words"
            )
        return tokens + [self._padding] * (self._length - len(tokens))


SIGLIP = Family(
    Siglip, _describe, _image_tensor, re.compile("text_model|logit_"), _TextEncoder, [_TOKENIZER]
)
