"""Finds a model's files: on the Hub, as NAME or NAME@revision, or in a folder."""

import contextlib
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from adsh_prg.schema import absolute

WEIGHTS = "model.safetensors"
_ADAPTER = "adapter_config.json"
_MODEL_FILES = ("*.safetensors", "*.bin", "*.pt", "*.pth", "*.ckpt", "config.json", _ADAPTER)
SUPPORTED = (
    "a ResNet-18, -34 or -50 with timm's or torchvision's names, "
    "or a ViT, DINOv2 or SigLIP with the config.json of transformers"
)
WORKING = (
    "These work: DINOv2 in small, base and large, and ViT and SigLIP in base and large with "
    "patches of 16 and a fixed size"
)


class Unusable(Exception):
    """The message continues a sentence that starts with the model's name."""


def is_local(source: str) -> bool:
    path = Path(source).expanduser()
    has_model = bool(source) and any(any(path.glob(pattern)) for pattern in _MODEL_FILES)
    is_folder = has_model or path.is_absolute()
    return source.lower().endswith(".safetensors") or path.is_file() or is_folder


def absolute_if_local(source: str) -> str:
    return absolute(source) if is_local(source) else source


def locate(source: str, name: str) -> Path:
    """Downloads on first use. A local model need not have the file."""
    if not is_local(source):
        return _download(source, name)
    path = Path(source).expanduser()
    if (path / _ADAPTER).is_file():
        plain = f", or give {path / WEIGHTS} for the weights without it"
        raise Unusable(
            " holds an adapter, which is not read; save the model after peft's merge_and_unload()"
            + (plain if (path / WEIGHTS).is_file() else "")
        )
    if path.is_dir():
        return path / name
    return path if name == WEIGHTS else path.with_name(name)


def pinned(source: str, weights: Path) -> str:
    """The name with the revision that these weights are from, so that no later upload counts."""
    if is_local(source):
        return source
    # The Hub's cache keeps a revision's files in a folder of that name.
    return f"{source.partition('@')[0]}@{weights.parent.name}"


def pinned_if_cached(source: str) -> str:
    """As `pinned`, without any download."""
    if is_local(source):
        return source
    import huggingface_hub

    name, _, revision = source.partition("@")
    cached = huggingface_hub.try_to_load_from_cache(name, WEIGHTS, revision=revision or None)
    return pinned(source, Path(cached)) if isinstance(cached, str) else source


def is_at_hand(source: str) -> bool:
    """Whether a model that is named without a revision needs no download."""
    return is_local(source) or pinned_if_cached(source) != source


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes()) if path.exists() else {}


@contextlib.contextmanager
def opened(path: Path) -> Iterator[Any]:
    import safetensors

    if not path.is_file():
        raise Unusable(f": {path} does not exist")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            yield file
    except safetensors.SafetensorError as error:
        raise Unusable(f": {path} is no safetensors file ({error})") from error


def _download(named: str, name: str) -> Path:
    import huggingface_hub

    source, _, revision = named.partition("@")
    options: dict[str, Any] = {"revision": revision or None}
    if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", source):
        raise Unusable(" is no .safetensors file and no OWNER/MODEL name")
    if isinstance(cached := huggingface_hub.try_to_load_from_cache(source, name, **options), str):
        return Path(cached)
    try:
        # This fails at once without a network, where the download would retry for minutes.
        huggingface_hub.get_hf_file_metadata(huggingface_hub.hf_hub_url(source, name, **options))
        return Path(huggingface_hub.hf_hub_download(source, name, **options))
    except huggingface_hub.errors.GatedRepoError as error:
        raise Unusable(
            f": it is gated; accept its terms at huggingface.co/{source}, and set HF_TOKEN"
        ) from error
    except Exception as error:  # The Hub's client raises those of its HTTP library too.
        if getattr(getattr(error, "response", None), "status_code", None) in (401, 403, 404):
            raise Unusable(f": the Hugging Face Hub offers no {name} by that name") from error
        raise Unusable(
            ": cannot download it from the Hugging Face Hub. On a machine with a network, run "
            f"`hf download {source} --local-dir weights`, copy that folder here, and give its path"
        ) from error
