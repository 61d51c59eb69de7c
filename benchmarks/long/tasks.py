"""What is compared, on which splits, and for how long."""

from typing import Any, NamedTuple

from ml_collections import ConfigDict

from adsh_prg.config import load_config

Fields = dict[str, Any]

EVALUATIONS = 20  # in each run
_PLAIN = {"prior_correction": False, "fade": 0.0, "refit": False}
ROWS: dict[str, Fields] = {
    "fixmatch": _PLAIN | {"method": "fixmatch"},
    "adsh": _PLAIN | {"method": "adsh"},
    "prg": _PLAIN | {"method": "prg"},
    "adsh_prg": _PLAIN | {"method": "adsh_prg"},
    "fixmatch+prior": _PLAIN | {"method": "fixmatch", "prior_correction": True},
    "recommended": {"method": "adsh_prg", "prior_correction": True, "fade": 0.5, "refit": True},
}


class Task(NamedTuple):
    title: str
    config: str
    fields: Fields
    rows: tuple[str, ...]
    seeds: tuple[int, ...]


_SMALL_IMAGES = {"data.height": 24, "augment.shift": 0.05}
# A step draws 96 pool images. The pools hold 20,072 and 11,158, so each is drawn 43 times over.
_CADR = {"split.gamma": 20, "split.pool_shape": "uniform", "split.pool_head": 2000, "steps": 9000}
_LONG_TAIL = {
    "split.protocol": "long_tail",
    "split.gamma": 100,
    "split.head_labels": 500,
    "split.pool_head": 4000,
    "steps": 5000,
}
# On top of `cifar10_mnar`: a network so small that one core draws the pool many times over.
TINY_NETWORK: Fields = {
    "model.name": "whitened",
    "model.bn_momentum": 0.9,
    "steps": 12_000,
    "batch_size": 32,
    "unlabeled_ratio": 3,
    "ema_decay": 0.99,
    "optimizer.name": "adam",
    "optimizer.learning_rate": 0.01,
    "optimizer.weight_decay": 0.05,
    "augment.num_operations": 2,
}
TASKS = {
    "cadr": Task(
        "Fashion-MNIST, cadr 20",
        "fashion_mnist_mnar",
        _SMALL_IMAGES | _CADR,
        rows=tuple(ROWS),
        seeds=(0, 1, 2),
    ),
    "long_tail": Task(
        "Fashion-MNIST, long_tail",
        "fashion_mnist_mnar",
        _SMALL_IMAGES | _LONG_TAIL,
        rows=tuple(ROWS),
        seeds=(0, 1, 2),
    ),
    "cifar": Task(
        "CIFAR-10, cadr 20",
        "cifar10_mnar",
        TINY_NETWORK,
        rows=("fixmatch", "prg", "fixmatch+prior", "recommended"),
        seeds=(0,),
    ),
}


def config_of(task: Task, row: str, seed: int, further: Fields) -> ConfigDict:
    config = load_config(task.config, task.fields | ROWS[row] | {"seed": seed} | further)
    config.eval_every = config.log_every = max(1, config.steps // EVALUATIONS)
    return config
