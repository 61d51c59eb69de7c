"""Rejects a config that cannot run, before any work starts."""

import math
from collections.abc import Callable
from typing import Any

from ml_collections import ConfigDict

from adsh_prg.config import to_fields
from adsh_prg.errors import UserError

MAX_SIDE = 1024
MAX_BATCH = 65_536
MAX_COUNT = 2**31 - 1  # steps and positions are int32 on the device

Rule = tuple[str, Callable[[Any], bool]]


def _one_of(*choices: Any) -> Rule:
    return f"one of {', '.join(map(str, choices))}", lambda value: value in choices


def _between(low: float, high: float) -> Rule:
    return f"from {low:,} to {high:,}", lambda value: low <= value <= high


_COUNT = _between(1, MAX_COUNT)
_POSITIVE: Rule = ("above 0", lambda value: 0 < value < math.inf)
_NOT_NEGATIVE: Rule = ("0 or more", lambda value: 0 <= value < math.inf)
_BELOW_ONE: Rule = ("at least 0 and below 1", lambda value: 0 <= value < 1)

_RULES: dict[str, Rule] = {
    "seed": _between(0, MAX_COUNT),
    "steps": _COUNT,
    "minutes": _POSITIVE,
    "batch_size": _between(1, MAX_BATCH),
    "unlabeled_ratio": _between(1, MAX_BATCH),
    "unlabeled_weight": _NOT_NEGATIVE,
    "threshold": ("above 0 and at most 1", lambda value: 0 < value <= 1),
    "fade": _between(0, 1),
    "pool_sampling": _one_of("epochs", "replacement"),
    "forward": _one_of("separate", "joint", "each"),
    "dtype": _one_of("float32", "bfloat16"),
    "ema_decay": _BELOW_ONE,
    "calibration_size": _between(1, 2**20),
    "log_every": _COUNT,
    "eval_every": _COUNT,
    "checkpoint_every": _COUNT,
    "checkpoints_kept": _between(2, MAX_COUNT),
    "refresh.every": _COUNT,
    "refresh.start": _between(0, MAX_COUNT),
    "refresh.sample_size": _COUNT,
    "prg.alpha": _POSITIVE,
    "prg.window": _between(1, 65_536),
    "prg.class_mass": _one_of("count", "probability"),
    "prg.empty_row": _one_of("uniform", "diagonal"),
    "model.name": _one_of("wide_resnet", "resnet", "convnet", "mlp"),
    "model.depth": _between(1, 1000),
    "model.width": _between(1, 64),
    "model.bn_momentum": _BELOW_ONE,
    "finetune.input_size": _between(0, MAX_SIDE),
    "finetune.frozen_stages": _between(0, 4),
    "finetune.body_rate": _POSITIVE,
    "finetune.statistics": _one_of("fixed", "batch"),
    "optimizer.name": _one_of("sgd", "adam"),
    "optimizer.learning_rate": _POSITIVE,
    "optimizer.schedule": _one_of("cosine", "constant"),
    "optimizer.warmup": _BELOW_ONE,
    "optimizer.momentum": _BELOW_ONE,
    "optimizer.weight_decay": _NOT_NEGATIVE,
    "optimizer.decayed": _one_of("kernels", "all"),
    "augment.shift": _between(0, 0.5),
    "augment.num_operations": _between(0, 16),
    "augment.cutout": _between(0, 1),
    "augment.noise": _NOT_NEGATIVE,
    "augment.dropout": _BELOW_ONE,
    "data.height": _between(0, MAX_SIDE),
    "data.width": _between(0, MAX_SIDE),
    "data.default_side": _between(1, MAX_SIDE),
    "data.channels": _one_of(0, 1, 3),
    "data.fit": _one_of("stretch", "pad", "crop"),
    "device_budget_gb": _NOT_NEGATIVE,
    "split.protocol": _one_of("balanced", "cadr", "budget", "long_tail", "given"),
    "split.seed": _between(0, MAX_COUNT),
    "split.per_class": _COUNT,
    "split.gamma": _between(1, MAX_COUNT),
    "split.budget": _COUNT,
    "split.head_labels": _COUNT,
    "split.pool_shape": _one_of("all", "consistent", "uniform", "reversed"),
    "split.pool_head": _COUNT,
    "split.pool_gamma": _between(1, MAX_COUNT),
    "split.holdout": _between(0, 0.5),
}


def check_depth(network: str | None, depth: int | None) -> None:
    if network == "wide_resnet" and depth is not None and (depth < 10 or depth % 6 != 4):
        raise UserError(f"model.depth of a wide_resnet must be 10, 16, 22, 28, ..., not {depth}")
    if network == "resnet" and depth not in (None, 18, 34, 50):
        raise UserError(f"model.depth of a resnet must be 18, 34 or 50, not {depth}")


def check_config(config: ConfigDict) -> None:
    for name, value in to_fields(config).items():
        if name in _RULES and value is not None and not _RULES[name][1](value):
            raise UserError(f"{name} must be {_RULES[name][0]}, not {value!r}")
    if config.batch_size * config.unlabeled_ratio > MAX_BATCH:
        raise UserError(f"batch_size × unlabeled_ratio must be at most {MAX_BATCH:,}")
    check_depth(config.model.name, config.model.depth)
    if config.split.protocol == "given" and config.split.pool_shape not in (None, "all"):
        raise UserError("split.pool_shape needs a split.protocol other than 'given'")

    # These import JAX, so the quick checks come first.
    from adsh_prg.augment.randaugment import OPERATIONS
    from adsh_prg.methods.registry import find_factory

    for operation in config.augment.operations:
        if operation not in OPERATIONS:
            raise UserError(f"augment.operations: {operation!r} is none of {', '.join(OPERATIONS)}")
    find_factory(config.method)
