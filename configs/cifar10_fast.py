"""The task of `cifar10_mnar`, with a small network that learns much per FLOP, for one CPU core.

    python train.py --config=configs/cifar10_fast.py

At this size it stays far below the papers. On a GPU, raise `model.width` and `steps`.
"""

from ml_collections import ConfigDict

from adsh_prg.defaults import default_config


def get_config() -> ConfigDict:
    config = default_config()
    config.data.source = "tfds:cifar10"
    config.split.update(protocol="cadr", gamma=20.0)
    config.update(steps=12_000, batch_size=32, unlabeled_ratio=3, ema_decay=0.99)
    config.update(prior_correction=True, fade=0.5, refit=True)
    config.model.update(name="whitened", bn_momentum=0.9)
    config.optimizer.update(name="adam", learning_rate=0.01, weight_decay=0.05)
    config.augment.num_operations = 2
    return config
