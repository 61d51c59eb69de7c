"""PRG on CIFAR-100 under `cadr` 50, with WRN-28-8.

    adsh-prg train --config=cifar100_prg

It needs an accelerator, and this project has not run it to the end. See docs/papers.md.
"""

from ml_collections import ConfigDict

from adsh_prg.config import load_config


def get_config() -> ConfigDict:
    config = load_config("cifar10_prg")
    config.data.source = "tfds:cifar100"
    config.split.gamma = 50.0
    config.model.width = 8
    return config
