"""PRG on CIFAR-10 under `cadr` 20, with the details of its authors' code.

    adsh-prg train --config=cifar10_prg

It needs an accelerator, and this project has not run it to the end. The effect of these details
on accuracy is unmeasured. See docs/papers.md.
"""

from ml_collections import ConfigDict

from adsh_prg.defaults import default_config


def get_config() -> ConfigDict:
    config = default_config()
    config.data.source = "tfds:cifar10"
    config.split.update(protocol="cadr", gamma=20.0)
    # Drawn in epochs, the pool would have no transition during the first.
    config.update(method="prg", forward="joint", pool_sampling="replacement")
    # The paper's text counts predictions, and the code takes the mean of p. With only its
    # diagonal, a class without transitions passes any threshold.
    config.prg.update(class_mass="probability", empty_row="diagonal")
    config.prg.update(observe="before", floor=0.0, rivals=10_000)  # All other classes are rivals.
    config.update(calibration_size=0, dtype="float32")
    config.augment.update(padding="black", crop="last", cutout_style="shifted")
    config.model.head_init = "uniform"
    config.optimizer.decayed = "kernels_and_head"
    config.refresh.source = "pass"
    return config
