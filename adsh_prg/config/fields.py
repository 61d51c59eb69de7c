"""Every field of a network's config: its default, its check, and whether a resume may change it.

The defaults are the PRG paper's recipe on the embedded digits, and docs/config.md describes each
field. `training/assembly/automatic.py` chooses the open ones. A new field also goes into the newest
table of `runs/formats/`, with the value that gives stored runs their behaviour.
"""

import os

from adsh_prg.augment.policies import POLICIES
from adsh_prg.config.networks import ADAPTERS, NETWORK_SIZES
from adsh_prg.data.sources.settings import MAX_SIDE
from adsh_prg.data.splits.protocols import SplitSettings
from adsh_prg.features.settings import InputSettings
from adsh_prg.models.weights.hub import absolute_if_local
from adsh_prg.schema import (
    BELOW_ONE,
    COUNT,
    MAX_COUNT,
    NOT_NEGATIVE,
    POSITIVE,
    SEED,
    Field,
    Resume,
    Rule,
    absolute,
    between,
    fields_of,
    one_of,
    one_of_or_own,
)

MAX_BATCH = 65_536
MAX_CONTRASTED = 8192  # The loss holds a few matrices of twice this on each side.
_SHARE = Rule("above 0 and at most 1", lambda value: 0 < value <= 1)
_ADAPTER = Rule("lora, adaptformer or empty", lambda kind: not kind or kind in ADAPTERS)
_CALLBACK = Rule("module:factory", lambda name: not name or ":" in name)

FIELDS: dict[str, Field] = {
    "method": Field("adsh_prg"),
    "seed": Field(0, SEED),
    "steps": Field(2**20, COUNT, Resume.MAY_GROW, may_be_open=True),
    "minutes": Field(10.0, POSITIVE),
    "init_from": Field("", settle=lambda path: path and os.path.normpath(path)),
    "batch_size": Field(64, between(1, MAX_BATCH)),
    "unlabeled_ratio": Field(7, between(1, MAX_BATCH)),
    "unlabeled_weight": Field(float, NOT_NEGATIVE),
    "threshold": Field(float, _SHARE),
    "prior_correction": Field(False),
    "fade": Field(0.0, between(0, 1)),
    "refit": Field(False, resume=Resume.FREE, may_be_open=True),
    "labeled_sampling": Field(str, one_of("epochs", "even")),
    "pool_sampling": Field("epochs", one_of("epochs", "replacement")),
    "forward": Field("separate", one_of("separate", "joint", "each")),
    "ema_decay": Field(0.999, BELOW_ONE),
    "calibration_size": Field(1024, between(0, 2**20)),
    "log_every": Field(int, COUNT, Resume.FREE),
    "eval_every": Field(int, COUNT, Resume.FREE),
    "checkpoint_every": Field(int, COUNT, Resume.FREE),
    "checkpoints_kept": Field(3, between(2, MAX_COUNT), Resume.FREE),
    "checkpoint_dir": Field("", resume=Resume.FREE, settle=absolute),
    "device_budget_gb": Field(2.0, NOT_NEGATIVE, Resume.FREE),
    "report": Field(False, resume=Resume.FREE),
    "callback": Field("", _CALLBACK, Resume.FREE),
    "refresh.every": Field(int, COUNT),
    "refresh.start": Field(int, between(0, MAX_COUNT)),
    "refresh.sample_size": Field(int, COUNT),
    "refresh.source": Field(str, one_of("pass", "training")),
    "prg.alpha": Field(float, POSITIVE),  # Left open, each method has its own.
    "prg.window": Field(128, between(1, 65_536)),
    "prg.class_mass": Field("count", one_of("count", "probability")),
    "prg.empty_row": Field("uniform", one_of("uniform", "diagonal")),
    "prg.floor": Field(float, NOT_NEGATIVE),  # Left open, it follows the classes.
    "prg.rivals": Field(int, COUNT),
    "prg.observe": Field("after", one_of("after", "before")),
    "simpro.doubled_views": Field(True),
    "simpro.adapts": Field(True),
    "model.name": Field("wide_resnet", one_of_or_own(*NETWORK_SIZES), may_be_open=True),
    "model.depth": Field(int, between(1, 1000)),
    "model.width": Field(int, between(1, 64)),
    "model.bn_momentum": Field(0.999, BELOW_ONE),
    "model.head": Field("linear", one_of("linear", "cosine")),
    "model.head_init": Field("glorot", one_of("glorot", "uniform")),
    "model.pretrained": Field("", may_be_open=True, settle=absolute_if_local),
    "finetune.input_size": Field(int, between(0, MAX_SIDE)),
    "finetune.frozen_stages": Field(3, between(0, 4)),
    "finetune.body_rate": Field(0.1, POSITIVE),
    "finetune.statistics": Field("fixed", one_of("fixed", "batch")),
    "finetune.head_start": Field(str, one_of("random", "means", "spread", "names")),
    "finetune.adapter": Field("", _ADAPTER),
    "finetune.rank": Field(int, NOT_NEGATIVE),
    "finetune.scale": Field(float, NOT_NEGATIVE),
    "finetune.blocks": Field(int, NOT_NEGATIVE),
    "finetune.weights": Field(str, resume=Resume.FREE, settle=absolute_if_local),
    "pretrain.steps": Field(0, between(0, MAX_COUNT), may_be_open=True),
    "pretrain.share": Field(float, BELOW_ONE),
    "pretrain.seed": Field(int, SEED),
    "pretrain.batch_size": Field(128, between(2, MAX_CONTRASTED)),
    "pretrain.optimizer": Field(str, one_of("muon", "adam")),
    "pretrain.learning_rate": Field(float, POSITIVE),
    "pretrain.temperature": Field(0.3, POSITIVE),
    "pretrain.view_scale": Field(1.0, _SHARE),
    "pretrain.least_area": Field(0.2, _SHARE),
    "pretrain.jitter": Field(0.4, BELOW_ONE),
    "pretrain.handover": Field(0.75, between(0, 1)),
    "pretrain.folder": Field("", resume=Resume.FREE, settle=absolute),
    "optimizer.name": Field("sgd", one_of("sgd", "adam", "muon")),
    "optimizer.learning_rate": Field(0.03, POSITIVE),
    "optimizer.adam_rate": Field(0.005, POSITIVE),
    "optimizer.schedule": Field("cosine", one_of("cosine", "linear", "constant")),
    "optimizer.warmup": Field(0.0, BELOW_ONE),
    "optimizer.momentum": Field(0.9, BELOW_ONE),
    "optimizer.weight_decay": Field(5e-4, NOT_NEGATIVE),
    "optimizer.decayed": Field("kernels", one_of("kernels", "kernels_and_head", "all")),
    "augment.views": Field("standard", one_of_or_own("standard")),
    "augment.shift": Field(0.125, between(0, 0.5)),
    "augment.flip": Field(True),
    "augment.padding": Field("reflect", one_of("reflect", "black")),
    "augment.crop": Field("first", one_of("first", "between", "last")),
    "augment.policy": Field("fixmatch", one_of(*POLICIES)),
    "augment.operations": Field(()),
    "augment.num_operations": Field(3, between(0, 16)),
    "augment.cutout": Field(0.5, between(0, 1)),
    "augment.cutout_style": Field("grey", one_of("grey", "shifted", "fixed")),
    "augment.noise": Field(0.4, NOT_NEGATIVE),
    "augment.dropout": Field(0.2, BELOW_ONE),
    **fields_of(InputSettings),  # data.*, encoder.* and dtype
    **fields_of(SplitSettings, "split."),
}
del FIELDS["encoder.class_names"]  # Only a project learns from names in this way.
