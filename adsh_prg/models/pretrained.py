"""Reads timm's ResNet weights, from the Hugging Face Hub or a safetensors file."""

import contextlib
import dataclasses
import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from adsh_prg.errors import UserError
from adsh_prg.models.resnet import BLOCKS

_IMAGENET = {"mean": (0.485, 0.456, 0.406), "std": (0.229, 0.224, 0.225), "input_size": (224,)}
_TORCH_NAMES = {
    "kernel": "weight",
    "scale": "weight",
    "bias": "bias",
    "mean": "running_mean",
    "var": "running_var",
}
_UNUSED = re.compile(r"fc\..*|.*\.num_batches_tracked")
_SUPPORTED = "a ResNet-18, -34 or -50 with timm's or torchvision's names"


@dataclasses.dataclass(frozen=True)
class Pretrained:
    source: str
    path: Path
    depth: int
    input_size: int
    mean: np.ndarray  # [3] of pixels from 0 to 255
    std: np.ndarray  # [3]

    @classmethod
    def find(cls, source: str) -> "Pretrained":
        """Downloads on first use. Without a config.json, a file gets ImageNet's normalisation."""
        if is_file_name(source):
            path = Path(source).expanduser()
            settings = _settings(source, path.with_name("config.json"))
        else:
            settings = _settings(source, _download(source, "config.json"))
            path = _download(source, "model.safetensors")
        with _opened(source, path) as file:
            names = set(file.keys())
        depth = 50 if "layer1.0.conv3.weight" in names else 18
        depth = 34 if depth == 18 and "layer1.2.conv1.weight" in names else depth
        if "layer4.1.conv1.weight" not in names:
            raise UserError(f"model.pretrained {source} is not {_SUPPORTED}")
        return cls(source, path, depth, **settings)

    def fill(self, arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        """Replaces all but the head in `arrays`, which are keyed as `COLLECTION.LAYER.NAME`."""
        body = {_torch_name(name): name for name in arrays if name.split(".")[1] != "head"}
        filled = dict(arrays)
        with _opened(self.source, self.path) as file:
            present = {name for name in list(file.keys()) if not _UNUSED.fullmatch(name)}
            for name in sorted(present ^ set(body)):
                self._refuse(f"it has an extra {name}" if name in present else f"it lacks {name}")
            for name, own_name in body.items():
                shape, wanted = file.get_slice(name).get_shape(), arrays[own_name].shape
                order = (2, 3, 1, 0) if len(shape) == 4 else range(len(shape))  # OIHW to HWIO
                if tuple(shape[axis] for axis in order) != wanted:
                    self._refuse(f"its {name} has the shape {shape}")
                filled[own_name] = file.get_tensor(name).astype(np.float32).transpose(order)
                if not np.isfinite(filled[own_name]).all():
                    self._refuse(f"its {name} is not finite")
        return filled

    def _refuse(self, reason: str) -> None:
        raise UserError(f"model.pretrained {self.source} is no ResNet-{self.depth}: {reason}")


def is_file_name(source: str) -> bool:
    return source.lower().endswith(".safetensors") or Path(source).expanduser().is_file()


def _torch_name(name: str) -> str:
    _, layer, leaf = name.split(".")
    return f"{layer.replace('_', '.')}.{_TORCH_NAMES[leaf]}"


def _settings(source: str, path: Path) -> dict[str, Any]:
    try:
        config = json.loads(path.read_bytes()) if path.exists() else {}
        given = _IMAGENET | config.get("pretrained_cfg", {})
        mean, std = 255 * np.array([given["mean"], given["std"]], np.float32).reshape(2, 3)
        input_size = int(given["input_size"][-1])
    except (ValueError, TypeError, AttributeError, LookupError) as error:
        raise UserError(f"model.pretrained {source}: {path} is damaged ({error})") from error
    # Some variants, such as those that blur before a stride, have a plain ResNet's tensors.
    if config.get("architecture") not in (None, *(f"resnet{depth}" for depth in BLOCKS)):
        raise UserError(
            f"model.pretrained {source} is a {config['architecture']}, not {_SUPPORTED}"
        )
    return {"input_size": input_size, "mean": mean, "std": std}


def _download(source: str, name: str) -> Path:
    import huggingface_hub

    if isinstance(cached := huggingface_hub.try_to_load_from_cache(_checked(source), name), str):
        return Path(cached)
    try:
        # This fails at once without a network, where the download would retry for minutes.
        huggingface_hub.get_hf_file_metadata(huggingface_hub.hf_hub_url(source, name))
        return Path(huggingface_hub.hf_hub_download(source, name))
    except Exception as error:  # The Hub's client raises those of its HTTP library too.
        refused = getattr(getattr(error, "response", None), "status_code", None) in (401, 403, 404)
        problem = f"the Hugging Face Hub offers no {name} by that name"
        raise UserError(
            f"model.pretrained {source}: "
            f"{problem if refused else 'cannot download it from the Hugging Face Hub'}; "
            "give a model such as timm/resnet18.a1_in1k or a .safetensors file, "
            "or train from scratch with --config.model.pretrained="
        ) from error


def _checked(source: str) -> str:
    if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", source):
        raise UserError(
            f"model.pretrained {source} is no .safetensors file and no OWNER/MODEL name; "
            "leave it empty to train from scratch"
        )
    return source


@contextlib.contextmanager
def _opened(source: str, path: Path) -> Iterator[Any]:
    import safetensors

    if not path.is_file():
        raise UserError(f"model.pretrained {source} does not exist")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            yield file
    except safetensors.SafetensorError as error:
        raise UserError(f"model.pretrained: {path} is no safetensors file ({error})") from error
