"""Reads a ResNet, a ViT or a DINOv2 from safetensors, with no PyTorch."""

import contextlib
import dataclasses
import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from adsh_prg.errors import UserError
from adsh_prg.models.backbones.resnet import BLOCKS
from adsh_prg.models.weights import hub, resnet, transformer
from adsh_prg.models.weights.hub import Unusable

_IMAGENET = {"mean": (0.485, 0.456, 0.406), "std": (0.229, 0.224, 0.225), "input_size": (224,)}
_SUPPORTED = (
    "a ResNet-18, -34 or -50 with timm's or torchvision's names, "
    "or a ViT or DINOv2 with the config.json of transformers"
)
_REMEDIES = {"model.pretrained": "; to train from scratch, add --config.model.pretrained="}


@dataclasses.dataclass(frozen=True)
class Pretrained:
    field: str  # that names it, for messages
    source: str
    path: Path
    network: str
    depth: int
    width: int
    input_size: int
    mean: np.ndarray  # [3] of pixels from 0 to 255
    std: np.ndarray  # [3]

    @classmethod
    def find(cls, source: str, field: str = "model.pretrained") -> "Pretrained":
        """Downloads on first use, and only weights whose config is one that we can run."""
        with _blaming(field, source):
            (network, depth, width), settings = _described(source)
            path = hub.locate(source, hub.WEIGHTS)
            with _opened(path) as file:
                depth = depth or resnet.depth(file.keys())
            if depth is None:
                raise Unusable(f" is not {_SUPPORTED}")
        return cls(field, source, path, network, depth, width, **settings)

    def fill(self, body: Mapping[str, Any]) -> dict[str, np.ndarray]:
        """Values for the shapes in `body`, which are keyed as `COLLECTION.LAYER.NAME`."""
        with _blaming(self.field, self.source), _opened(self.path) as file:
            present = {name.removeprefix(f"{self.network}."): name for name in list(file.keys())}
            read: list[str] = []

            def tensor(name: str) -> np.ndarray:
                if name not in present:
                    raise self._mismatch(f"it lacks {name}")
                read.append(name)
                return file.get_tensor(present[name]).astype(np.float32)

            filled = {}
            for name, wanted in body.items():
                value = self._converted(tensor, name.partition(".")[2], wanted.shape)
                if value is None or value.shape != wanted.shape:
                    shape = file.get_slice(present[read[-1]]).get_shape()
                    raise self._mismatch(f"its {read[-1]} has the shape {shape}")
                if not np.isfinite(value).all():
                    raise self._mismatch(f"its {read[-1]} is not finite")
                filled[name] = value
            unused = resnet.UNUSED if self.network == "resnet" else transformer.UNUSED
            if extra := [name for name in sorted(present.keys() - read) if not unused.match(name)]:
                raise self._mismatch(f"it has an extra {extra[0]}")
        return filled

    def _converted(
        self, read: transformer.Read, name: str, shape: tuple[int, ...]
    ) -> np.ndarray | None:
        try:
            if self.network == "resnet":
                return resnet.tensor(read, name)
            return transformer.tensor(self.network, read, name, shape)
        except (ValueError, IndexError):
            return None

    def _mismatch(self, reason: str) -> Unusable:
        return Unusable(f" is no {self.network} of depth {self.depth}: {reason}")


def _described(source: str) -> tuple[tuple[str, int | None, int], dict[str, Any]]:
    """The network, its depth unless the tensors tell, its width, and how it reads images."""

    def read(name: str) -> Any:
        path = hub.locate(source, name)
        return json.loads(path.read_bytes()) if path.exists() else {}

    try:
        config = read("config.json")
        kind = config.get("model_type") or config.get("architecture")
        described: tuple[str, int | None, int]
        if kind in transformer.NETWORKS:
            described = transformer.architecture(config)
            given = _IMAGENET | transformer.preprocessing(config, read("preprocessor_config.json"))
        # Some variants, such as those that blur before a stride, have a plain ResNet's tensors.
        elif kind in (None, *(f"resnet{depth}" for depth in BLOCKS)):
            described, given = ("resnet", None, 1), _IMAGENET | config.get("pretrained_cfg", {})
        else:
            raise Unusable(f" is a {kind!r} model, not {_SUPPORTED}")
        mean, std = 255 * np.array([given["mean"], given["std"]], np.float32).reshape(2, 3)
        return described, {"input_size": int(given["input_size"][-1]), "mean": mean, "std": std}
    except (ValueError, TypeError, AttributeError, LookupError) as error:
        raise Unusable(f" has a damaged config.json ({error})") from error


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[Any]:
    import safetensors

    if not path.is_file():
        raise Unusable(f": {path} does not exist")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            yield file
    except safetensors.SafetensorError as error:
        raise Unusable(f": {path} is no safetensors file ({error})") from error


@contextlib.contextmanager
def _blaming(field: str, source: str) -> Iterator[None]:
    try:
        yield
    except Unusable as error:
        raise UserError(f"{field} {source}{error}{_REMEDIES.get(field, '')}") from error
