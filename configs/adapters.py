"""Your own images, with LoRA in a frozen DINOv2. It takes what the config `folder` takes.

    adsh-prg train --config=adapters --config.data.source=photos/ --config.data.labels=labels.csv

It trains for about `minutes` on whatever hardware it finds. See docs/networks.md.
"""

from ml_collections import ConfigDict

from adsh_prg.config import load_config


def get_config() -> ConfigDict:
    config = load_config("folder")
    config.update(batch_size=8, unlabeled_ratio=2)
    config.model.update(pretrained="facebook/dinov2-small", head="cosine")
    config.finetune.update(adapter="lora", body_rate=1.0)
    config.optimizer.update(learning_rate=5e-4, warmup=0.05)
    return config
