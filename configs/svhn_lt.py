"""Long-tailed SVHN with the Adsh recipe.

    adsh-prg train --config=svhn_lt

It needs an accelerator, and this project has not run it to the end. See docs/papers.md.
"""

from ml_collections import ConfigDict

from adsh_prg.config import load_config


def get_config() -> ConfigDict:
    config = load_config("cifar10_lt")
    config.data.source = "tfds:svhn_cropped"
    config.augment.flip = False
    return config
