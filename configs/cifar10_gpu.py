"""The two stages of `cifar10_fast`, sized on paper for 15 minutes of one H100 in bfloat16.

    python train.py --config=configs/cifar10_gpu.py

UNMEASURED: no accelerator has run it, so its time and its accuracy are both unknown. It has about
160 PFLOP, which would take 14 minutes at 200 TFLOP/s. See docs/two-stages.md.
"""

from ml_collections import ConfigDict

from adsh_prg.config import load_config


def get_config() -> ConfigDict:
    config = load_config("cifar10_fast")
    config.model.update(depth=3, width=4)
    config.pretrain.update(steps=60_000, batch_size=512, handover=0.25)
    config.update(steps=50_000, batch_size=128, unlabeled_ratio=3, threshold=0.95, ema_decay=0.999)
    config.optimizer.learning_rate = 0.007
    return config
