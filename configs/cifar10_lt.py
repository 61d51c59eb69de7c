"""Long-tailed CIFAR-10, with 1500 labels and 3000 pool images for the head: the Adsh recipe.

    python train.py --config=configs/cifar10_lt.py

WRN-28-2 for 2¹⁸ steps of 64 + 128 images, which needs an accelerator. Later papers quote 76.5% for
Adsh and 71.5% for FixMatch; this project has not run it to the end.
"""

from ml_collections import ConfigDict

from adsh_prg.defaults import default_config


def get_config() -> ConfigDict:
    config = default_config()
    config.data.source = "tfds:cifar10"
    config.split.update(protocol="long_tail", head_labels=1500, pool_head=3000, gamma=100.0)
    config.update(method="adsh", steps=2**18, unlabeled_ratio=2, forward="each")
    # Every weight shrinks by 0.002 × 0.02 = 4e-5 a step.
    config.optimizer.update(
        name="adam", learning_rate=0.002, schedule="constant", weight_decay=0.02, decayed="all"
    )
    config.augment.update(padding="black", policy="adsh", crop="between", cutout_style="fixed")
    config.model.bn_momentum = 0.9  # The authors' layer ignores its own argument.
    config.refresh.source = "pass"
    return config
