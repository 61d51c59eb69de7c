"""How each field that is left open gets its value."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol

from adsh_prg.data.dataset import Dataset
from adsh_prg.data.images.frame import DEFAULT_SIDE
from adsh_prg.data.sources import is_folder
from adsh_prg.plugins import is_plugin

DEFAULT_WEIGHTS = "timm/resnet18.a1_in1k"
DEFAULT_TRANSFORMER = "facebook/dinov2-small"
ADAPTERS = {"lora": (8, 1.0), "adaptformer": (16, 0.1)}  # rank and scale
_CPU_INPUT_SIZE = 96
NETWORK_SIZES = {  # depth and width
    "wide_resnet": (28, 2),
    "resnet": (18, 1),
    "convnet": (4, 1),
    "whitened": (3, 1),
    "pooled": (2, 1),
    "mlp": (2, 2),
    "linear": (1, 1),
    "vit": (12, 12),
    "dinov2": (12, 6),
    "siglip": (12, 12),
}
_LEAST_FOR_PRETRAINING = 5000  # images
_PRETRAINING_RATES = {"muon": 0.02, "adam": 0.001}
_LEAST_GRAPH_SAMPLE, _GRAPH_SAMPLE_PER_CLASS = 20_000, 60
_LARGEST_GRAPH_SAMPLE = 100_000  # The search for neighbours is quadratic in it.


class Weights(NamedTuple):
    """What pretrained weights settle."""

    network: str
    depth: int
    width: int
    input_size: int


class Run(Protocol):
    """What a value may depend on: other fields by name, the machine, the data and earlier runs."""

    continued: Mapping[str, Any]

    def __getitem__(self, name: str) -> Any: ...
    def is_open(self, name: str) -> bool: ...
    def survey_window(self) -> tuple[float, ...]: ...
    def pinned_weights(self) -> str: ...
    def measure_pretraining_steps(self) -> int: ...

    @property
    def on_cpu(self) -> bool: ...
    @property
    def has_bfloat16(self) -> bool: ...
    @property
    def dataset(self) -> Dataset: ...
    @property
    def weights(self) -> Weights | None: ...
    @property
    def uses_pool(self) -> bool: ...
    @property
    def evaluation_cost(self) -> float: ...


def dtype(run: Run) -> str:
    """Features are float32 on every machine, so that a cache and its runs can move together."""
    return "bfloat16" if run.has_bfloat16 and not run["encoder.name"] else "float32"


def pretrained(run: Run) -> str:
    if run["finetune.adapter"]:
        return run.continued.get("model.pretrained") or DEFAULT_TRANSFORMER
    follows_fit = run.continued.get("encoder.name") and not run["encoder.name"]
    if "model.pretrained" in run.continued and not follows_fit:
        return run.continued["model.pretrained"]
    return DEFAULT_WEIGHTS if is_folder(run["data.source"]) and run.is_open("model.name") else ""


def network(run: Run) -> str:
    if run.weights:
        return run.weights.network
    if run.dataset.holds_vectors:
        return "mlp"
    return "convnet" if run.on_cpu else "wide_resnet"


def depth(run: Run) -> int:
    return run.weights.depth if run.weights else NETWORK_SIZES.get(run["model.name"], (1, 1))[0]


def width(run: Run) -> int:
    if run.weights:
        return run.weights.width
    return 2 if run.is_open("model.name") else NETWORK_SIZES.get(run["model.name"], (1, 1))[1]


def input_size(run: Run) -> int:
    if not run.weights:
        return 0
    if run.continued.get("model.pretrained") == run["model.pretrained"]:
        return run.continued["finetune.input_size"]
    asked = [side for side in (run["data.height"], run["data.width"]) if side]
    return max(_CPU_INPUT_SIZE if run.on_cpu else run.weights.input_size, min(asked, default=0))


def head_start(run: Run) -> str:
    if pretrains(run) and not is_plugin(run["model.name"]):
        return "spread"
    if not run["finetune.adapter"]:
        return "random"
    return "spread" if run.uses_pool else "means"


def adapter_rank(run: Run) -> int:
    return ADAPTERS[run["finetune.adapter"]][0] if run["finetune.adapter"] else 0


def adapter_scale(run: Run) -> float:
    return ADAPTERS[run["finetune.adapter"]][1] if run["finetune.adapter"] else 0.0


def adapter_blocks(run: Run) -> int:
    return run["model.depth"] if run["finetune.adapter"] else 0


def frozen_weights(run: Run) -> str:
    """With the revision, since an adapter fits only the weights that it was trained in."""
    if not run["finetune.adapter"]:
        return ""
    if run.continued.get("model.pretrained") == run["model.pretrained"]:
        return run.continued["finetune.weights"] or run.pinned_weights()
    return run.pinned_weights()


def pretrains(run: Run) -> bool:
    """Unlike reading an automatic `pretrain.steps`, this times no steps."""
    return bool(run["pretrain.share"] if run.is_open("pretrain.steps") else run["pretrain.steps"])


def labeled_sampling(run: Run) -> str:
    return "even" if pretrains(run) else "epochs"


def pretrain_share(run: Run) -> float:
    """Half of the minutes, where a bundled network starts from nothing on thousands of images."""
    is_timed = run.is_open("steps") and run.is_open("pretrain.steps")
    if not is_timed or run["init_from"] or run["encoder.name"] or run["model.pretrained"]:
        return 0.0
    if is_plugin(run["model.name"]) or is_plugin(run["augment.views"]) or not run.uses_pool:
        return 0.0
    if run.dataset.holds_vectors or run["split.pool_shape"] != "all":
        return 0.0
    return 0.5 if len(run.dataset.train.labels) >= _LEAST_FOR_PRETRAINING else 0.0


def pretrain_steps(run: Run) -> int:
    return run.measure_pretraining_steps() if run["pretrain.share"] else 0


def pretrain_optimizer(run: Run) -> str:
    """Muon's steps would wipe out what pretrained weights know."""
    return "adam" if run["model.pretrained"] else "muon"


def pretrain_rate(run: Run) -> float:
    return _PRETRAINING_RATES[run["pretrain.optimizer"]]


def default_side(run: Run) -> int:
    return (run["finetune.input_size"] or run.weights.input_size) if run.weights else DEFAULT_SIDE


def window(run: Run) -> tuple[float, ...]:
    if run["rules"] == 1:
        return ()
    return run.continued.get("data.window") or run.survey_window()


def eval_every(run: Run) -> int:
    """About ten times, unless that would add more than a tenth to the run."""
    usual = max(1, min(4096, run["steps"] // 10) // run["log_every"])
    return run["log_every"] * max(usual, math.ceil(10 * run.evaluation_cost / run["log_every"]))


def refresh_source(run: Run) -> str:
    """A user's method may rely on a pass, in which no image stands twice."""
    return "pass" if is_plugin(run["method"]) else "training"


def refresh_sample(run: Run) -> int:
    return min(65_536, run["refresh.every"] * run["batch_size"] * run["unlabeled_ratio"])


def graph_sample(run: Run) -> int:
    wanted = _GRAPH_SAMPLE_PER_CLASS * len(run.dataset.class_names)
    return min(max(wanted, _LEAST_GRAPH_SAMPLE), _LARGEST_GRAPH_SAMPLE)
