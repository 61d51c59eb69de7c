"""The demo: 8 × 8 digits with 20 labels for the first class and 1 for the last.

    adsh-prg train --config=digits_mnar

It takes about a minute on two CPU cores. docs/results.md has the scores of every method.
"""

from ml_collections import ConfigDict

from adsh_prg.defaults import default_config


def get_config() -> ConfigDict:
    config = default_config()
    config.split.update(protocol="cadr", gamma=20.0)
    config.update(steps=1500, batch_size=32, unlabeled_ratio=3, ema_decay=0.99, report=True)
    config.model.update(name="convnet", depth=3, bn_momentum=0.9)
    config.optimizer.update(name="adam", learning_rate=0.003, weight_decay=0.02)
    config.augment.update(flip=False, num_operations=1, cutout=0.4)
    return config
