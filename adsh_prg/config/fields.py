"""Every setting: its default, check, automatic value and resume rule.

The defaults are the PRG paper's recipe on the embedded digits, and docs/config.md describes each
field. A new field needs a `before`, so that older run folders keep their behaviour.
"""

import math
import os
from pathlib import Path
from typing import Any

from adsh_prg.augment.policies import POLICIES
from adsh_prg.config import automatic
from adsh_prg.config.field import (
    BELOW_ONE,
    COUNT,
    MAX_COUNT,
    NOT_NEGATIVE,
    POSITIVE,
    Field,
    Resume,
    Rule,
    between,
    one_of,
    one_of_or_own,
)
from adsh_prg.data.dataset import MAX_CLASSES
from adsh_prg.data.sources import RULES, is_name

MAX_SIDE = 1024
MAX_BATCH = 65_536
MAX_CONTRASTED = 8192  # The loss holds a few matrices of twice this on each side.
_SHARE = Rule("above 0 and at most 1", lambda value: 0 < value <= 1)
_WINDOW = Rule(
    "LOW,HIGH with LOW below HIGH",
    lambda ends: not ends or (len(ends) == 2 and -math.inf < ends[0] < ends[1] < math.inf),
)
_ADAPTER = Rule("lora, adaptformer or empty", lambda kind: not kind or kind in automatic.ADAPTERS)
_FREE: dict[str, Any] = {"resume": Resume.FREE}
_PLACE: dict[str, Any] = {"resume": Resume.FREE, "after_training": True}


def _absolute(path: str) -> str:
    return path if not path or "://" in path else str(Path(path).expanduser().absolute())


def _absolute_source(source: str) -> str:
    return source if is_name(source) else _absolute(source)


def encoder_names(text: str) -> list[str]:
    """Commas separate them, unless that is one folder's name."""
    return [text] if os.path.exists(text) else [name.strip() for name in text.split(",")]


def _absolute_encoders(text: str) -> str:
    return ",".join(map(_absolute_weights, encoder_names(text)))


def _absolute_weights(source: str) -> str:
    from adsh_prg.models.weights.hub import is_local

    return _absolute(source) if is_local(source) else source


FIELDS: dict[str, Field] = {
    "method": Field("adsh_prg"),
    "seed": Field(0, between(0, MAX_COUNT)),
    "steps": Field(2**20, COUNT, lambda run: run.measure_steps(), Resume.MAY_GROW),
    "minutes": Field(10.0, POSITIVE),
    "init_from": Field("", settle=lambda path: path and os.path.normpath(path)),
    "rules": Field(int, between(1, RULES), lambda run: RULES, before=1),
    "revised": Field((), before=(), **_FREE),
    "batch_size": Field(64, between(1, MAX_BATCH)),
    "unlabeled_ratio": Field(7, between(1, MAX_BATCH)),
    "unlabeled_weight": Field(1.0, NOT_NEGATIVE),
    "threshold": Field(0.95, _SHARE),
    "prior_correction": Field(False),
    "fade": Field(0.0, between(0, 1)),
    "refit": Field(False, before=False, **_FREE),
    "labeled_sampling": Field(
        str, one_of("epochs", "even"), automatic.labeled_sampling, before="epochs"
    ),
    "pool_sampling": Field("epochs", one_of("epochs", "replacement")),
    "forward": Field("separate", one_of("separate", "joint", "each")),
    "dtype": Field(str, one_of("float32", "bfloat16"), automatic.dtype, after_training=True),
    "ema_decay": Field(0.999, BELOW_ONE),
    "calibration_size": Field(1024, between(0, 2**20)),
    "folds": Field(0, Rule("0, or 2 to 100", lambda n: n == 0 or 2 <= n <= 100), before=0),
    "log_every": Field(int, COUNT, lambda run: min(1024, max(1, run["steps"] // 50)), **_FREE),
    "eval_every": Field(int, COUNT, automatic.eval_every, **_FREE),
    "checkpoint_every": Field(
        int, COUNT, lambda run: min(4096, max(1, run["steps"] // 4)), **_FREE
    ),
    "checkpoints_kept": Field(3, between(2, MAX_COUNT), **_FREE),
    "checkpoint_dir": Field("", settle=_absolute, **_PLACE),
    "device_budget_gb": Field(2.0, NOT_NEGATIVE, **_FREE),
    "report": Field(False, **_FREE),
    "callback": Field(
        "", Rule("module:factory", lambda name: not name or ":" in name), before="", **_FREE
    ),
    # The Adsh paper's 512 and 1024, scaled down for a short run.
    "refresh.every": Field(int, COUNT, lambda run: min(512, max(1, run["steps"] // 16))),
    "refresh.start": Field(int, between(0, MAX_COUNT), lambda run: 2 * run["refresh.every"]),
    "refresh.sample_size": Field(int, COUNT, automatic.refresh_sample),
    "refresh.source": Field(
        str, one_of("pass", "training"), automatic.refresh_source, before="pass"
    ),
    "prg.alpha": Field(float, POSITIVE),  # Left open, each method has its own.
    "prg.window": Field(128, between(1, 65_536)),
    "prg.class_mass": Field("count", one_of("count", "probability")),
    "prg.empty_row": Field("uniform", one_of("uniform", "diagonal")),
    "prg.floor": Field(float, NOT_NEGATIVE, before=1.0),  # Left open, it follows the classes.
    "prg.rivals": Field(int, COUNT, before=MAX_CLASSES),
    "prg.observe": Field("after", one_of("after", "before"), before="after"),
    "simpro.doubled_views": Field(bool, automatic=lambda run: True, before=False),
    "model.name": Field("wide_resnet", one_of_or_own(*automatic.NETWORK_SIZES), automatic.network),
    "model.depth": Field(int, between(1, 1000), automatic.depth),
    "model.width": Field(int, between(1, 64), automatic.width),
    "model.bn_momentum": Field(0.999, BELOW_ONE),
    "model.head": Field("linear", one_of("linear", "cosine"), before="linear"),
    "model.head_init": Field("glorot", one_of("glorot", "uniform"), before="glorot"),
    "model.pretrained": Field("", automatic=automatic.pretrained, settle=_absolute_weights),
    "finetune.input_size": Field(int, between(0, MAX_SIDE), automatic.input_size),
    "finetune.frozen_stages": Field(3, between(0, 4)),
    "finetune.body_rate": Field(0.1, POSITIVE),
    "finetune.statistics": Field("fixed", one_of("fixed", "batch")),
    "finetune.head_start": Field(
        str, one_of("random", "means", "spread", "names"), automatic.head_start, before="random"
    ),
    "finetune.adapter": Field("", _ADAPTER, before=""),
    "finetune.rank": Field(int, NOT_NEGATIVE, automatic.adapter_rank, before=0),
    "finetune.scale": Field(float, NOT_NEGATIVE, automatic.adapter_scale, before=0.0),
    "finetune.blocks": Field(int, NOT_NEGATIVE, automatic.adapter_blocks, before=0),
    "finetune.weights": Field(
        str, None, automatic.frozen_weights, settle=_absolute_weights, before="", **_PLACE
    ),
    "pretrain.steps": Field(0, between(0, MAX_COUNT), automatic.pretrain_steps, before=0),
    "pretrain.share": Field(float, BELOW_ONE, automatic.pretrain_share, before=0.0),
    "pretrain.seed": Field(int, between(0, MAX_COUNT), lambda run: run["seed"], before=0),
    "pretrain.batch_size": Field(128, between(2, MAX_CONTRASTED), before=128),
    "pretrain.optimizer": Field(
        str, one_of("muon", "adam"), automatic.pretrain_optimizer, before="muon"
    ),
    "pretrain.learning_rate": Field(float, POSITIVE, automatic.pretrain_rate, before=0.02),
    "pretrain.temperature": Field(0.3, POSITIVE, before=0.3),
    "pretrain.view_scale": Field(1.0, _SHARE, before=1.0),
    "pretrain.least_area": Field(0.2, _SHARE, before=0.2),
    "pretrain.jitter": Field(0.4, BELOW_ONE, before=0.4),
    "pretrain.handover": Field(0.75, between(0, 1), before=0.75),
    "pretrain.folder": Field("", settle=_absolute, before="", **_FREE),
    "encoder.name": Field("", settle=_absolute_encoders, before="", **_PLACE),
    "encoder.class_names": Field(True, before=True),
    "encoder.near_copies": Field(bool, automatic=lambda run: True, before=False),
    "graph.neighbors": Field(0, between(0, 256), before=0),
    "graph.sample_size": Field(20_000, between(2, 2**20), automatic.graph_sample, before=20_000),
    "graph.whitening": Field(1.0, between(0, 2), before=1.0),
    "graph.spreading": Field(0.9, between(0, 0.999), before=0.9),
    "graph.label_weight": Field(5.0, POSITIVE, before=5.0),
    "graph.rare_classes": Field(False, before=False),
    "optimizer.name": Field("sgd", one_of("sgd", "adam", "muon")),
    "optimizer.learning_rate": Field(0.03, POSITIVE),
    "optimizer.adam_rate": Field(0.005, POSITIVE, before=0.005),
    "optimizer.schedule": Field("cosine", one_of("cosine", "linear", "constant")),
    "optimizer.warmup": Field(0.0, BELOW_ONE),
    "optimizer.momentum": Field(0.9, BELOW_ONE),
    "optimizer.weight_decay": Field(5e-4, NOT_NEGATIVE),
    "optimizer.decayed": Field("kernels", one_of("kernels", "kernels_and_head", "all")),
    "augment.views": Field("standard", one_of_or_own("standard", "neighbors"), before="standard"),
    "augment.shift": Field(0.125, between(0, 0.5)),
    "augment.flip": Field(True),
    "augment.padding": Field("reflect", one_of("reflect", "black"), before="reflect"),
    "augment.crop": Field("first", one_of("first", "between", "last"), before="first"),
    "augment.policy": Field("fixmatch", one_of(*POLICIES), before="fixmatch"),
    "augment.operations": Field(()),
    "augment.num_operations": Field(3, between(0, 16)),
    "augment.cutout": Field(0.5, between(0, 1)),
    "augment.cutout_style": Field("grey", one_of("grey", "shifted", "fixed"), before="grey"),
    "augment.noise": Field(0.4, NOT_NEGATIVE),
    "augment.dropout": Field(0.2, BELOW_ONE),
    "data.source": Field("digits", settle=_absolute_source, **_PLACE),
    "data.labels": Field((), settle=lambda files: tuple(map(_absolute, files)), **_PLACE),
    "data.corrections": Field("", settle=_absolute, before="", **_PLACE),
    "data.classes": Field((), before=()),
    "data.descriptions": Field((), before=()),
    "data.path_column": Field("", before=""),
    "data.label_column": Field("", before=""),
    "data.group_column": Field(""),
    "data.split_column": Field("", before=""),
    "data.where": Field((), before=()),
    "data.exclude": Field((), before=()),
    "data.rename": Field((), before=()),
    "data.height": Field(0, between(0, MAX_SIDE)),
    "data.width": Field(0, between(0, MAX_SIDE)),
    "data.default_side": Field(int, between(1, MAX_SIDE), automatic.default_side),
    "data.channels": Field(0, one_of(0, 1, 3)),
    "data.fit": Field("stretch", one_of("stretch", "pad", "crop")),
    "data.window": Field(
        tuple, _WINDOW, automatic.window, after_training=True, item=float, before=()
    ),
    "data.cache_dir": Field("", settle=_absolute, **_PLACE),
    "data.archive": Field("", **_PLACE),
    "split.protocol": Field("given", one_of("balanced", "cadr", "budget", "long_tail", "given")),
    "split.seed": Field(int, between(0, MAX_COUNT), lambda run: run["seed"]),
    "split.per_class": Field(4, COUNT),
    "split.gamma": Field(20.0, between(1, MAX_COUNT)),
    "split.rounding": Field("up", one_of("up", "down"), before="up"),
    "split.budget": Field(40, COUNT),
    "split.head_labels": Field(10, COUNT),
    "split.pool_shape": Field(
        str,
        one_of("all", "consistent", "uniform", "reversed", "middle", "head_tail"),
        lambda run: "consistent" if run["split.protocol"] == "long_tail" else "all",
    ),
    "split.pool_head": Field(3000, COUNT),
    "split.pool_gamma": Field(float, between(1, MAX_COUNT), lambda run: run["split.gamma"]),
    "split.strangers": Field((), before=()),
    "split.labeled_in_pool": Field(True),
    "split.shuffle_classes": Field(False),
    "split.holdout": Field(float, between(0, 0.5), lambda run: 0.2 if run.needs_holdout else 0.0),
}
