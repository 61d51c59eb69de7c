"""The task of `cifar10_mnar` in two stages, sized for a CPU: first the pool, then its classes.

    python train.py --config=configs/cifar10_fast.py

It takes half an hour of one core. docs/results.md has its scores.
"""

from ml_collections import ConfigDict

from adsh_prg.config import load_config


def get_config() -> ConfigDict:
    config = load_config("cifar10_mnar")
    config.update(steps=1200, batch_size=64, unlabeled_ratio=1, threshold=0.8, ema_decay=0.99)
    config.pretrain.update(steps=14_000, view_scale=0.75)
    config.model.update(name="pooled", bn_momentum=0.9)
    config.optimizer.update(
        name="muon", learning_rate=0.012, schedule="linear", warmup=0.03, weight_decay=0.1
    )
    config.augment.num_operations = 2
    return config
