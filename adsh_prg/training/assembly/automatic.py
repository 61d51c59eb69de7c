"""Gives each open field of a config its value: by the hardware, then by the data, then by the pace.

Each function here is one phase. It takes the fields by dotted name, with None for an open one, and
returns them with fewer that are open.
"""

import math
from typing import Any, NamedTuple

import jax
import numpy as np

from adsh_prg.config.networks import (
    ADAPTERS,
    DEFAULT_TRANSFORMER,
    DEFAULT_WEIGHTS,
    NETWORK_SIZES,
)
from adsh_prg.data.dataset import UNLABELED, Dataset
from adsh_prg.data.images.frame import DEFAULT_SIDE
from adsh_prg.data.sources import has_photos
from adsh_prg.data.splits.protocols import SplitSettings
from adsh_prg.errors import UserError
from adsh_prg.methods.registry import OWN_FIELDS, dummy_method
from adsh_prg.models.weights.pretrained import Pretrained
from adsh_prg.parallel.hardware import all_have_bfloat16
from adsh_prg.plugins import is_plugin
from adsh_prg.schema import Values, typed

_CPU_INPUT_SIZE = 96
_LEAST_FOR_PRETRAINING = 5000  # images
_PRETRAINING_RATES = {"muon": 0.02, "adam": 0.001}
_ARCHITECTURE = ("model.name", "model.depth", "model.width")  # in the order of `_Weights`


class Hardware(NamedTuple):
    is_cpu: bool
    has_bfloat16: bool

    @classmethod
    def here(cls) -> "Hardware":
        return cls(jax.default_backend() == "cpu", all_have_bfloat16())


ACCELERATOR = Hardware(is_cpu=False, has_bfloat16=True)  # a recent GPU, or a TPU


class _Weights(NamedTuple):
    """What pretrained weights settle."""

    network: str
    depth: int
    width: int
    input_size: int


def filled(fields: Values, values: Values) -> dict[str, Any]:
    """The `fields`, in which the open ones have these `values`."""
    return {name: values.get(name) if x is None else x for name, x in fields.items()}


def by_hardware(fields: Values, hardware: Hardware, earlier: Values) -> dict[str, Any]:
    """Chooses all that is needed to read the data. It may download pretrained weights.

    Args:
        earlier: The fields of the same run, or else of the one in `init_from`, if there is either.
    """
    fields = filled(fields, {"model.pretrained": _default_weights(fields, earlier)})
    usual = {"threshold": 0.8 if fields["finetune.adapter"] else 0.95, "unlabeled_weight": 1.0}
    fields = filled(fields, usual | OWN_FIELDS.get(fields["method"], {}))
    # Features are float32 on every machine, so that a cache and its runs can move together.
    is_bfloat16 = hardware.has_bfloat16 and not fields["encoder.name"]
    fields = filled(
        fields,
        {
            "dtype": "bfloat16" if is_bfloat16 else "float32",
            # A user's method may rely on a pass, in which no image stands twice.
            "refresh.source": "pass" if is_plugin(fields["method"]) else "training",
            "pretrain.seed": fields["seed"],
            # Muon's steps would wipe out what pretrained weights know.
            "pretrain.optimizer": "adam" if fields["model.pretrained"] else "muon",
            **typed(SplitSettings, fields, "split.").automatic_values(fields["seed"]),
        },
    )
    rate = _PRETRAINING_RATES[fields["pretrain.optimizer"]]
    fields = filled(fields, {"pretrain.learning_rate": rate})
    if fields["model.pretrained"]:
        fields = _by_weights(fields, hardware, earlier)
    without_weights = {"finetune.input_size": 0, "data.default_side": DEFAULT_SIDE}
    without_adapter = {"finetune.rank": 0, "finetune.scale": 0.0, "finetune.blocks": 0}
    return filled(fields, {**without_weights, **without_adapter, "finetune.weights": ""})


def by_data(
    fields: Values, hardware: Hardware, dataset: Dataset, inherits_holdout: bool
) -> dict[str, Any]:
    """Chooses the network, what is held out, and whether there is a first stage."""
    if fields["model.name"] is None:
        for_images = "convnet" if hardware.is_cpu else "wide_resnet"
        name = "mlp" if dataset.holds_vectors else for_images
        fields = filled(fields, {"model.name": name, "model.width": 2})
    depth, width = NETWORK_SIZES.get(fields["model.name"], (1, 1))
    fields = filled(
        fields,
        {
            "model.depth": depth,
            "model.width": width,
            "split.holdout": 0.2 if inherits_holdout or not dataset.test else 0.0,
            "pretrain.share": 0.5 if _gains_from_pretraining(fields, dataset) else 0.0,
        },
    )
    if not fields["pretrain.share"]:
        fields = filled(fields, {"pretrain.steps": 0})
    pretrains = fields["pretrain.steps"] != 0  # If it is still open, it is to be measured.
    sampling = "even" if pretrains else "epochs"
    head_start = _head_start(fields, pretrains)
    return filled(fields, {"labeled_sampling": sampling, "finetune.head_start": head_start})


def by_length(fields: Values, dataset: Dataset) -> dict[str, Any]:
    """Chooses the periods, once `steps` is known."""
    steps = fields["steps"]
    fields = filled(
        fields,
        {
            "log_every": min(1024, max(1, steps // 50)),
            "checkpoint_every": min(4096, max(1, steps // 4)),
            # The Adsh paper's 512, scaled down for a short run.
            "refresh.every": min(512, max(1, steps // 16)),
        },
    )
    drawn_between = fields["refresh.every"] * fields["batch_size"] * fields["unlabeled_ratio"]
    return filled(
        fields,
        {
            "eval_every": _eval_every(fields, dataset),
            "refresh.start": 2 * fields["refresh.every"],
            "refresh.sample_size": min(65_536, drawn_between),
        },
    )


def _default_weights(fields: Values, earlier: Values) -> str:
    if fields["finetune.adapter"]:
        return earlier.get("model.pretrained") or DEFAULT_TRANSFORMER
    if fields["encoder.name"]:
        return ""
    if earlier and not earlier["encoder.name"]:
        return earlier.get("model.pretrained", "")
    is_for_photos = has_photos(fields["data.source"]) and fields["model.name"] is None
    return DEFAULT_WEIGHTS if is_for_photos else ""


def _by_weights(fields: Values, hardware: Hardware, earlier: Values) -> dict[str, Any]:
    source = fields["model.pretrained"]
    if earlier.get("model.pretrained") == source:  # which needs no download
        weights = _Weights(*(earlier[name] for name in (*_ARCHITECTURE, "data.default_side")))
        kept = {"finetune.input_size": earlier["finetune.input_size"]}
        if fields["finetune.adapter"] and earlier["finetune.weights"]:
            kept["finetune.weights"] = earlier["finetune.weights"]
        fields = filled(fields, kept)
    else:
        weights = _read_weights(source, fields["finetune.weights"])
    architecture = dict(zip(_ARCHITECTURE, weights, strict=False))
    for name, value in architecture.items():
        if fields[name] not in (None, value):
            raise UserError(
                f"{name} is {fields[name]}, but {source} has {value}; "
                "to train from scratch, add --config.model.pretrained="
            )
    asked = min((side for side in (fields["data.height"], fields["data.width"]) if side), default=0)
    usual = _CPU_INPUT_SIZE if hardware.is_cpu else weights.input_size
    fields = filled(fields, {**architecture, "finetune.input_size": max(usual, asked)})
    side = fields["finetune.input_size"] or weights.input_size
    fields = filled(fields, {"data.default_side": side})
    if not fields["finetune.adapter"]:
        return fields
    if fields["finetune.weights"] is None:
        # With the revision, since an adapter fits only the weights that it was trained in.
        fields["finetune.weights"] = Pretrained.find(source).pinned
    rank, scale = ADAPTERS[fields["finetune.adapter"]]
    sizes = {"finetune.rank": rank, "finetune.scale": scale, "finetune.blocks": weights.depth}
    return filled(fields, sizes)


def _read_weights(source: str, moved_to: str | None) -> _Weights:
    file = Pretrained.find(source)
    if moved_to and Pretrained.find(moved_to, "finetune.weights").digest != file.digest:
        raise UserError(
            f"finetune.weights {moved_to} holds other weights than model.pretrained {source}; "
            "it only says where those have moved"
        )
    return _Weights(file.network, file.depth, file.width, file.input_size)


def _gains_from_pretraining(fields: Values, dataset: Dataset) -> bool:
    """Whether a timed run of a bundled network starts from nothing on thousands of images."""
    is_timed = fields["steps"] is None and fields["pretrain.steps"] is None
    if not is_timed or fields["init_from"] or fields["model.pretrained"]:
        return False
    if is_plugin(fields["model.name"]) or is_plugin(fields["augment.views"]):
        return False
    if dataset.holds_vectors or fields["split.pool_shape"] != "all" or not _uses_pool(fields):
        return False
    return len(dataset.train.labels) >= _LEAST_FOR_PRETRAINING


def _head_start(fields: Values, pretrains: bool) -> str:
    if pretrains and not is_plugin(fields["model.name"]):
        return "spread"
    if not fields["finetune.adapter"]:
        return "random"
    return "spread" if _uses_pool(fields) else "means"


def _eval_every(fields: Values, dataset: Dataset) -> int:
    """About ten times, unless that would add more than a tenth to the run."""
    held_out = fields["split.holdout"] * np.sum(dataset.train.labels != UNLABELED)
    tested = len(dataset.test.labels) if dataset.test else 0
    evaluated = float(held_out or tested) + fields["calibration_size"]
    # An image with a gradient costs three times as much as one without.
    ratio = fields["unlabeled_ratio"] if _uses_pool(fields) else 0
    cost_in_steps = evaluated / (3 * fields["batch_size"] * (1 + ratio))
    period = fields["log_every"]
    usual = max(1, min(4096, fields["steps"] // 10) // period)
    return period * max(usual, math.ceil(10 * cost_in_steps / period))


def _uses_pool(fields: Values) -> bool:
    method = dummy_method(fields["method"])
    return method is None or method.uses_pool
