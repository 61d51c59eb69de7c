"""Reads a pretrained model from safetensors, with no PyTorch."""

import contextlib
import dataclasses
import functools
import hashlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from adsh_prg.errors import UserError
from adsh_prg.files import stamp_of
from adsh_prg.models.backbones.resnet import BLOCKS
from adsh_prg.models.weights import hub, resnet, siglip, transformer
from adsh_prg.models.weights.family import Description, Family, Read, TextEncoder
from adsh_prg.models.weights.hub import Unusable

FAMILIES: dict[str, Family] = {
    "resnet": resnet.RESNET,
    "vit": transformer.VIT,
    "dinov2": transformer.DINOV2,
    "siglip": siglip.SIGLIP,
}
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
    resample: str

    @classmethod
    def find(cls, source: str, field: str = "model.pretrained") -> "Pretrained":
        """Downloads on first use, and only weights whose config is one that we can run."""
        network, (depth, width, size, *levels, resample) = describe(source, field)
        mean, std = 255 * np.array(levels, np.float32)
        with _blaming(field, source), hub.opened(path := hub.locate(source, hub.WEIGHTS)):
            return cls(field, source, path, network, depth, width, size, mean, std, resample)

    @property
    def family(self) -> Family:
        return FAMILIES[self.network]

    @property
    def pinned(self) -> str:
        return hub.pinned(self.source, self.path)

    @functools.cached_property
    def digest(self) -> str:
        """Of the weights and their normalisation, wherever they are stored."""
        hasher = _hashed(self.path, stamp_of(self.path)).copy()
        hasher.update(self.mean.tobytes() + self.std.tobytes())
        return hasher.hexdigest()[:24]

    def fetch_text_files(self) -> None:
        """So that a machine without a network can read texts too."""
        with _blaming(self.field, self.source):
            for name in self.family.text_files:
                hub.locate(self.pinned, name)

    def text_encoder(self) -> TextEncoder:
        assert self.family.text_encoder
        with _blaming(self.field, self.source):
            return self.family.text_encoder(functools.partial(hub.locate, self.pinned))

    def fill(self, body: Mapping[str, Any]) -> dict[str, np.ndarray]:
        """Values for the shapes in `body`, which are keyed as `COLLECTION.LAYER.NAME`.

        It leaves out a name that the family does not know, such as an adapter's. Since each of
        the file's tensors must be used, a misspelt name cannot pass for a new one.
        """
        with _blaming(self.field, self.source), hub.opened(self.path) as file:
            present = {name.removeprefix(f"{self.network}."): name for name in list(file.keys())}
            read: list[str] = []

            def tensor(name: str) -> np.ndarray:
                if name not in present:
                    raise self._mismatch(f"it lacks {name}")
                read.append(name)
                return file.get_tensor(present[name]).astype(np.float32)

            filled = {}
            for name, wanted in body.items():
                read_before = len(read)
                value = self._converted(tensor, name.partition(".")[2], wanted.shape)
                if len(read) == read_before:
                    continue
                if value is None or value.shape != wanted.shape:
                    shape = file.get_slice(present[read[-1]]).get_shape()
                    raise self._mismatch(f"its {read[-1]} has the shape {shape}")
                if not np.isfinite(value).all():
                    raise self._mismatch(f"its {read[-1]} is not finite")
                filled[name] = value
            unused = self.family.unused
            if extra := [name for name in sorted(present.keys() - read) if not unused.match(name)]:
                raise self._mismatch(f"it has an extra {extra[0]}")
        return filled

    def _converted(self, read: Read, name: str, shape: tuple[int, ...]) -> np.ndarray | None:
        try:
            return self.family.tensor(read, name, shape)
        except (ValueError, LookupError):
            return None

    def _mismatch(self, reason: str) -> Unusable:
        return Unusable(f" is no {self.network} of depth {self.depth}: {reason}")


def describe(source: str, field: str = "model.pretrained") -> tuple[str, Description]:
    """The network's name and size, from the small files beside the weights."""
    locate = functools.partial(hub.locate, source)
    with _blaming(field, source):
        try:
            config = hub.read_json(locate("config.json"))
            network = _network_of(config)
            found = FAMILIES[network].describe(config, locate)
            mean, std = np.array([found.mean, found.std], float).reshape(2, 3).tolist()
        except (ValueError, TypeError, AttributeError, LookupError) as error:
            raise Unusable(f" has a damaged config.json ({error})") from error
    return network, found._replace(mean=mean, std=std)


@functools.cache
def _hashed(path: Path, stamp: object) -> Any:
    """Once in a process for each state of the file, since weights may be gigabytes."""
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256")


def _network_of(config: Mapping[str, Any]) -> str:
    kind = config.get("model_type") or config.get("architecture")
    # Some variants, such as those that blur before a stride, have a plain ResNet's tensors.
    if kind in (None, *(f"resnet{depth}" for depth in BLOCKS)):
        return "resnet"
    if kind == "resnet" or kind not in FAMILIES:  # That is the library's own, with other names.
        raise Unusable(f" is a {kind!r} model, not {hub.SUPPORTED}. {hub.WORKING}")
    return kind


@contextlib.contextmanager
def _blaming(field: str, source: str) -> Iterator[None]:
    try:
        yield
    except Unusable as error:
        raise UserError(f"{field} {source}{error}{_REMEDIES.get(field, '')}") from error
