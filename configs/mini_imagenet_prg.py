"""PRG on mini-ImageNet under `cadr` 50, with ResNet-18 at 84 pixels.

    adsh-prg train --config=mini_imagenet_prg --config.data.source=FOLDER

The folder holds the images, and `train.csv` and `test.csv` with the same 100 classes.
It needs an accelerator, and this project has not run it to the end. See docs/papers.md.
"""

from ml_collections import ConfigDict

from adsh_prg.config import load_config


def get_config() -> ConfigDict:
    config = load_config("cifar10_prg")
    config.data.update(source="", height=84, width=84, fit="crop")  # The authors resize by Lanczos.
    config.split.update(gamma=50.0, rounding="down")  # 1,219 labels
    config.model.name = "resnet"
    config.augment.update(padding="reflect", crop="first")  # unlike the authors' CIFAR views
    return config
