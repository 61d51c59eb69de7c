"""Any method on the features of a frozen DINOv2, or on an .npz of vectors, with a linear network.

    adsh-prg train --config=frozen --config.data.source=photos/ --config.data.labels=labels.csv

Each photo is embedded once, and a run then takes seconds, which suits comparing methods. For the
best model on such features, use `adsh-prg fit`. docs/results.md has the scores of both.
"""

from ml_collections import ConfigDict

from adsh_prg.defaults import default_config


def get_config() -> ConfigDict:
    config = default_config()
    config.data.source = ""
    config.encoder.name = "facebook/dinov2-small"
    config.model.name = "linear"
    config.update(prior_correction=True, fade=0.5, threshold=0.7)
    config.update(steps=400, batch_size=256, unlabeled_ratio=1, ema_decay=0.99, report=True)
    config.update(log_every=100, eval_every=200, checkpoint_every=1000)
    config.optimizer.update(learning_rate=0.5, weight_decay=5e-3)
    return config
