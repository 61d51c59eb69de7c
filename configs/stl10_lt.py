"""STL-10 with long-tailed labels and its own unlabelled split, with the Adsh recipe.

    adsh-prg train --config=stl10_lt

It needs an accelerator, and this project has not run it to the end. See docs/papers.md.
"""

from ml_collections import ConfigDict

from adsh_prg.config import load_config


def get_config() -> ConfigDict:
    config = load_config("cifar10_lt")
    config.data.update(source="tfds:stl10", height=32, width=32)
    config.split.update(head_labels=450, gamma=10.0, pool_shape="all")
    return config
