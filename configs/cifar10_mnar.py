"""CIFAR-10 with 72 labels, from 20 for the first class to 1 for the last: the main job.

    python train.py --config=configs/cifar10_mnar.py

The PRG paper's WRN-28-2 for 2²⁰ steps of 64 + 448 images, which needs an accelerator, with the
recommended setting. The PRG authors report 94.04% for PRG and 56.26% for FixMatch; this project has
not run it to the end. `cifar10_prg` is their exact recipe.
"""

from ml_collections import ConfigDict

from adsh_prg.defaults import default_config


def get_config() -> ConfigDict:
    config = default_config()
    config.data.source = "tfds:cifar10"
    config.split.update(protocol="cadr", gamma=20.0)
    config.update(prior_correction=True, fade=0.5, refit=True)
    return config
