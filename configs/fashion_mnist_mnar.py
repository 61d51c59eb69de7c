"""Fashion-MNIST with 143 labels, from 50 for the first class to 1 for the last, sized for a CPU.

    adsh-prg train --config=fashion_mnist_mnar

It takes under a minute on two cores. The recipe was tuned for FixMatch, and `make accuracy`
compares every method on a smaller form of it.
"""

from ml_collections import ConfigDict

from adsh_prg.defaults import default_config


def get_config() -> ConfigDict:
    config = default_config()
    config.data.source = "tfds:fashion_mnist"
    config.split.update(protocol="cadr", gamma=50.0)
    config.update(steps=1200, batch_size=32, unlabeled_ratio=3, ema_decay=0.99)
    config.model.update(name="convnet", bn_momentum=0.9)
    config.optimizer.update(name="adam", learning_rate=0.01, weight_decay=0.05)
    config.augment.update(shift=0.04, num_operations=2)
    config.refresh.sample_size = 2048
    return config
