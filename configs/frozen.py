"""Your own photos, on the features of a frozen DINOv2. It also takes an .npz of vectors.

    adsh-prg fit photos/ --labels=labels.csv

Each photo is embedded once, and training then takes seconds. docs/results.md has the scores.
"""

from ml_collections import ConfigDict

from adsh_prg.config.loading import revised
from adsh_prg.defaults import default_config


def get_config() -> ConfigDict:
    config = default_config()
    config.data.source = ""
    config.encoder.name = "facebook/dinov2-small"
    config.graph.neighbors = 12
    config.model.name = "linear"
    config.update(method="supervised", prior_correction=True, fade=0.5, threshold=0.7)
    config.update(steps=400, batch_size=256, unlabeled_ratio=1, ema_decay=0.99, report=True)
    config.update(folds=5, log_every=100, eval_every=200, checkpoint_every=1000)
    config.split.holdout = 0.0
    config.optimizer.update(learning_rate=0.5, weight_decay=2.5e-3)
    config.augment.update(views="neighbors", noise=0.0, dropout=0.0)
    config = revised(config, {"graph.sample_size": None, "graph.rare_classes": True})
    return revised(config, {"optimizer.weight_decay": 5e-3})
