"""Your own data: a folder of images with a few labels, or an .npz of images or vectors.

    adsh-prg train --config=folder --config.data.source=photos/ --config.data.labels=labels.csv

It trains for about `minutes` on whatever hardware it finds. See docs/networks.md.
"""

from ml_collections import ConfigDict

from adsh_prg.defaults import default_config


def get_config() -> ConfigDict:
    config = default_config()
    config.data.source = ""
    # With None, it refits wherever that is possible.
    config.update(method="adsh_prg", prior_correction=True, fade=0.5, refit=None)
    config.update(steps=None, batch_size=32, unlabeled_ratio=3, ema_decay=0.99, report=True)
    config.pretrain.steps = None
    config.model.update(name=None, pretrained=None, bn_momentum=0.9)
    config.optimizer.update(name="adam", learning_rate=0.003, weight_decay=0.02)
    config.augment.num_operations = 2
    return config
