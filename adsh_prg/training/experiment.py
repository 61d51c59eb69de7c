"""Turns a config and its data into the objects that train."""

import dataclasses
import functools
import json
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from ml_collections import ConfigDict

from adsh_prg.augment.randaugment import OPERATIONS
from adsh_prg.augment.vectors import VectorViews
from adsh_prg.augment.views import ImageViews, Views
from adsh_prg.data.dataset import UNLABELED, Dataset, Examples, Rows, chunks, first_copies
from adsh_prg.data.holdout import hold_out
from adsh_prg.data.lineage import Lineage
from adsh_prg.data.protocols import Protocol, Split, make_split
from adsh_prg.data.randomness import stream
from adsh_prg.data.sampler import Sampler
from adsh_prg.errors import UserError
from adsh_prg.methods import Info, Method
from adsh_prg.methods.prior import with_prior_correction
from adsh_prg.methods.registry import make_method
from adsh_prg.models.convnet import ConvNet
from adsh_prg.models.mlp import Mlp
from adsh_prg.models.network import Network, initial_variables
from adsh_prg.models.resnet import ResNet
from adsh_prg.models.wide_resnet import WideResNet
from adsh_prg.progress import logger
from adsh_prg.training import feed
from adsh_prg.training.devices import AXIS, replicate
from adsh_prg.training.optimizer import Optimizer
from adsh_prg.training.state import Normalization, TrainState, Weights
from adsh_prg.training.step import Learner

NETWORKS: dict[str, Any] = {
    "wide_resnet": WideResNet,
    "resnet": ResNet,
    "convnet": ConvNet,
    "mlp": Mlp,
}
_NORMALIZATION_SAMPLE = 2048


@dataclasses.dataclass(frozen=True)
class Experiment:
    config: ConfigDict  # with every automatic value chosen
    dataset: Dataset
    split: Split
    info: Info
    learner: Learner
    inherited: Lineage  # from the run in `config.init_from`

    @classmethod
    def build(
        cls, config: ConfigDict, dataset: Dataset, inherited: Lineage | None = None
    ) -> "Experiment":
        inherited = inherited or Lineage()
        _check_network_fits(config.model, dataset)
        split = choose_split(config, dataset, inherited)
        num_classes = len(dataset.class_names)
        label_counts = np.bincount(dataset.train.labels[split.labeled], minlength=num_classes)
        info = Info(
            num_classes=num_classes,
            pool_size=len(split.pool),
            label_counts=tuple(label_counts.tolist()),
            batch_size=config.batch_size,
            pool_batch_size=config.batch_size * config.unlabeled_ratio,
            steps=config.steps,
        )
        learner = make_learner(config, info)
        if learner.method.uses_pool and not info.pool_size:
            raise UserError(
                f"the pool is empty, and method {config.method!r} needs one: "
                "add unlabelled data or set split.labeled_in_pool=true"
            )
        return cls(config, dataset, split, info, learner, inherited)

    def initial_state(self) -> TrainState:
        inputs = self.dataset.train.inputs
        if self.config.model.pretrained:  # Its own normalisation also spreads grey over RGB.
            normalization = Normalization(*np.ones((2, 3), np.float32))
        else:
            rows = np.sort(self.seen_rows(_NORMALIZATION_SAMPLE, "normalization"))
            normalization = _fit_normalization(Rows(inputs, rows))
        shape = (*inputs.shape[1:-1], len(normalization.mean))
        variables = initial_variables(
            self.learner.network, shape, stream(self.config.seed, "weights")
        )
        weights = Weights(**variables, normalization=normalization)
        state = jax.jit(self.learner.init)(np.int32(self.config.seed), weights)
        # Through the host, so that no two leaves share a buffer when the step donates them.
        return replicate(jax.tree.map(np.array, state))

    def seen_rows(self, count: int, purpose: str) -> np.ndarray:
        """A fixed random sample, with repeats if need be, of the examples that training sees."""
        rows = self.split.labeled
        if self.learner.method.uses_pool:
            rows = np.union1d(rows, self.split.pool)
        return np.resize(stream(self.config.seed, purpose).permutation(rows), count)

    @property
    def is_resident(self) -> bool:
        return self.dataset.train.inputs.nbytes <= self.config.device_budget_gb * 1e9

    def feed(self) -> feed.Advance:
        config, info = self.config, self.info
        pool_batch_size = info.pool_batch_size if self.learner.method.uses_pool else 0
        replacement = config.pool_sampling == "replacement"
        draw = functools.partial(
            feed.make_draw,
            self.split,
            Sampler(len(self.split.labeled), info.batch_size, config.seed, "labeled"),
            Sampler(info.pool_size, pool_batch_size, config.seed, "pool", replacement),
        )
        if self.is_resident:
            return feed.resident(self.learner, self.dataset.train, draw, config.log_every)
        return feed.streamed(self.learner, self.dataset.train, draw)


def scored_examples(dataset: Dataset, split: Split) -> tuple[str | None, Examples | None]:
    """The held-out labels if there are any, else the test set, else nothing."""
    if len(split.validation):
        rows = split.validation
        train = dataset.train
        groups = None if train.groups is None else train.groups[rows]
        return "validation", Examples(Rows(train.inputs, rows), train.labels[rows], groups=groups)
    return ("test", dataset.test) if dataset.test else (None, None)


def choose_split(config: ConfigDict, dataset: Dataset, inherited: Lineage) -> Split:
    fields, train = config.split.to_dict(), dataset.train
    fraction = fields.pop("holdout")
    trained, held_out = inherited.locate(dataset)
    if lost := np.sum(train.labels[trained + held_out] == UNLABELED):
        logger.warning(
            f"init_from: {lost:,} examples that had a label in the earlier run have none now; "
            "unless you mean that, pass its label files in data.labels too"
        )
    groups = train.groups
    if groups is None and fraction:
        groups = first_copies(train.inputs, np.flatnonzero(train.labels != UNLABELED))
    validation = hold_out(train.labels, fraction, config.split.seed, groups, held_out, trained)
    return make_split(train.labels, dataset.class_names, Protocol(**fields), validation)


def _check_network_fits(model: ConfigDict, dataset: Dataset) -> None:
    name, holds_vectors = model.name, len(dataset.train.inputs.shape) == 2
    if holds_vectors and model.pretrained:
        raise UserError("model.pretrained is for images, and the data holds vectors")
    if holds_vectors != (name == "mlp"):
        kind, fitting = ("vectors", "mlp") if holds_vectors else ("images", "convnet")
        raise UserError(
            f"model.name {name!r} cannot read {kind}; use --config.model.name={fitting}"
        )


def make_network(config: ConfigDict, num_classes: int, axis_name: str | None = None) -> Network:
    model, finetune = config.model, config.finetune
    options = {"depth": model.depth, "width": model.width}
    if model.pretrained:
        options |= {
            "input_size": finetune.input_size,
            "frozen_stages": finetune.frozen_stages,
            "fixed_statistics": finetune.statistics == "fixed",
        }
    return NETWORKS[model.name](num_classes, jnp.dtype(config.dtype), axis_name, **options)


def make_views(config: ConfigDict) -> Views:
    fields = config.augment.to_dict()
    for_vectors = VectorViews(fields.pop("noise"), fields.pop("dropout"))
    if config.model.name == "mlp":
        return for_vectors
    return ImageViews(**{**fields, "operations": fields["operations"] or tuple(OPERATIONS)})


def is_prior_corrected(config: ConfigDict) -> bool:
    """SimPro has a correction of its own, which its targets rely on."""
    return config.prior_correction and config.method != "simpro"


def make_learner(config: ConfigDict, info: Info) -> Learner:
    shared = {"threshold": config.threshold, "fade": config.fade or None, **config.prg}
    options = [shared, config.method_options.to_dict()]
    network = make_network(config, info.num_classes, AXIS if jax.device_count() > 1 else None)
    optimizer = Optimizer(config.steps, **config.optimizer)
    if config.model.pretrained:
        optimizer = dataclasses.replace(
            optimizer, body_rate=config.finetune.body_rate, frozen_layers=network.frozen_layers
        )
    return Learner(
        network=network,
        method=_shared_method(config.method, info, json.dumps(options), is_prior_corrected(config)),
        views=make_views(config),
        optimizer=optimizer,
        forward=config.forward,
        unlabeled_weight=config.unlabeled_weight,
        ema_decay=config.ema_decay,
        bn_momentum=config.model.bn_momentum,
    )


@functools.lru_cache(32)
def _shared_method(name: str, info: Info, options: str, corrected: bool) -> Method:
    """Runs that differ only in their seed get one method, and so reuse its compiled step."""
    method = make_method(name, info, *json.loads(options))
    return with_prior_correction(method, info) if corrected else method


def _fit_normalization(inputs: Rows) -> Normalization:
    def channel_means(transform: Any) -> np.ndarray:
        flat = (chunk.reshape(-1, chunk.shape[-1]) for chunk in chunks(inputs))
        sums = [transform(chunk).sum(0, np.float64) for chunk in flat]
        return np.sum(sums, axis=0) / np.prod(inputs.shape[:-1])

    mean = channel_means(lambda values: values).astype(np.float32)
    std = np.sqrt(channel_means(lambda values: np.square(values - mean))).astype(np.float32)
    return Normalization(mean, np.where(std > 0, std, 1))  # type: ignore[arg-type]
