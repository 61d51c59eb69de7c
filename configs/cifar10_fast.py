"""The task of `cifar10_mnar` in two stages, sized for a CPU: first the pool, then its classes.

    python train.py --config=configs/cifar10_fast.py

It takes about 0.15 PFLOP. docs/two-stages.md has its scores, and those of longer runs.
"""

from ml_collections import ConfigDict

from adsh_prg.config import load_config
from adsh_prg.config.loading import revised


def get_config() -> ConfigDict:
    config = load_config("cifar10_mnar")
    config.ema_decay = 0.99
    config.model.bn_momentum = 0.9
    config.augment.num_operations = 2
    two_stages = {
        "model.name": "pooled",
        "pretrain.steps": 6900,
        "pretrain.view_scale": 0.75,
        "steps": 400,
        "batch_size": 64,
        "unlabeled_ratio": 1,
        "threshold": 0.8,
        "optimizer.name": "muon",
        "optimizer.learning_rate": 0.012,
        "optimizer.schedule": "linear",
        "optimizer.warmup": 0.03,
        "optimizer.weight_decay": 0.1,
    }
    return revised(config, two_stages)
