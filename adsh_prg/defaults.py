"""Every setting with its default: the PRG paper's recipe on the embedded digits.

docs/config.md describes each field. A placeholder is chosen when a run starts, and then kept.
"""

from ml_collections import ConfigDict
from ml_collections.config_dict import placeholder


def default_config() -> ConfigDict:
    return ConfigDict(
        {
            "method": "adsh_prg",
            "method_options": {},
            "seed": 0,
            "steps": 2**20,
            "minutes": 10.0,
            "init_from": "",
            "batch_size": 64,
            "unlabeled_ratio": 7,
            "unlabeled_weight": 1.0,
            "threshold": 0.95,
            "prior_correction": False,
            "fade": 0.0,
            "pool_sampling": "epochs",
            "forward": "separate",
            "dtype": placeholder(str),
            "ema_decay": 0.999,
            "calibration_size": 1024,
            "log_every": placeholder(int),
            "eval_every": placeholder(int),
            "checkpoint_every": placeholder(int),
            "checkpoints_kept": 3,
            "checkpoint_dir": "",
            "device_budget_gb": 2.0,
            "report": False,
            "refresh": {
                "every": placeholder(int),
                "start": placeholder(int),
                "sample_size": placeholder(int),
            },
            "prg": {
                "alpha": placeholder(float),
                "window": 128,
                "class_mass": "count",
                "empty_row": "uniform",
            },
            "model": {
                "name": "wide_resnet",
                "depth": placeholder(int),
                "width": placeholder(int),
                "bn_momentum": 0.999,
                "pretrained": "",
            },
            "finetune": {
                "input_size": placeholder(int),
                "frozen_stages": 3,
                "body_rate": 0.1,
                "statistics": "fixed",
            },
            "optimizer": {
                "name": "sgd",
                "learning_rate": 0.03,
                "schedule": "cosine",
                "warmup": 0.0,
                "momentum": 0.9,
                "weight_decay": 5e-4,
                "decayed": "kernels",
            },
            "augment": {
                "shift": 0.125,
                "flip": True,
                "operations": (),
                "num_operations": 3,
                "cutout": 0.5,
                "noise": 0.4,
                "dropout": 0.2,
            },
            "data": {
                "source": "digits",
                "labels": (),
                "group_column": "",
                "height": 0,
                "width": 0,
                "default_side": placeholder(int),
                "channels": 0,
                "fit": "stretch",
                "cache_dir": "",
                "archive": "",
            },
            "split": {
                "protocol": "given",
                "seed": placeholder(int),
                "per_class": 4,
                "gamma": 20.0,
                "budget": 40,
                "head_labels": 10,
                "pool_shape": placeholder(str),
                "pool_head": 3000,
                "pool_gamma": placeholder(float),
                "labeled_in_pool": True,
                "shuffle_classes": False,
                "holdout": placeholder(float),
            },
        }
    )
