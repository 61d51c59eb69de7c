"""The pretraining that a run's config asks for, as the objects that train."""

import dataclasses
import functools
import hashlib
import json
from typing import Self

import jax
import numpy as np

from adsh_prg.augment.contrastive import ContrastiveViews
from adsh_prg.config.loading import to_fields
from adsh_prg.core import Pretrainer
from adsh_prg.data.dataset import Rows, digest
from adsh_prg.data.sampler import Sampler
from adsh_prg.errors import UserError
from adsh_prg.parallel.devices import require_divisible
from adsh_prg.parallel.feed import Advance, Feed
from adsh_prg.runs.folder import Json
from adsh_prg.training.assembly import start
from adsh_prg.training.assembly.experiment import Experiment
from adsh_prg.training.assembly.optimizer import Optimizer
from adsh_prg.training.carry import PretrainProgress

# How the names start of the fields that the backbone depends on, and those that it does not.
_IN_EFFECT = ("pretrain.", "model.", "finetune.", "dtype", "augment.flip")
_IDLE = (
    *("pretrain.folder", "pretrain.share", "pretrain.handover"),
    *("finetune.head_start", "finetune.weights"),
)
_LOG_LINES, _CHECKPOINTS = 50, 8


@dataclasses.dataclass(frozen=True)
class Pretraining:
    experiment: Experiment
    rows: np.ndarray  # of the training set: the pool and the labelled images, and no others
    optimizer: Optimizer
    pretrainer: Pretrainer

    @classmethod
    def of(cls, experiment: Experiment) -> Self:
        config, learner = experiment.config, experiment.learner
        rows = experiment.split.trained_on
        _check(experiment, len(rows))
        settings, optimizer = config.pretrain, Optimizer.for_pretraining(config, learner.module)
        views = ContrastiveViews(
            settings.least_area, settings.view_scale, settings.jitter, config.augment.flip
        )
        pretrainer = Pretrainer(
            learner.module,
            optimizer.transformation(),
            views,
            settings.temperature,
            learner.bn_momentum,
            learner.axis_name,
            learner.trains,
        )
        pretraining = cls(experiment, rows, optimizer, pretrainer)
        pretraining._check_view_scale()
        return pretraining

    @property
    def steps(self) -> int:
        return self.optimizer.steps

    @property
    def log_every(self) -> int:
        return min(1024, max(1, self.steps // _LOG_LINES))

    @property
    def checkpoint_every(self) -> int:
        return min(4096, max(1, self.steps // _CHECKPOINTS))

    @property
    def later_work(self) -> float:
        """That of the second stage, in steps of this one. A gradient triples an image's cost."""
        info, settings = self.experiment.info, self.experiment.config.pretrain
        pool = info.pool_batch_size if self.experiment.learner.method.uses_pool else 0
        views = 2 * settings.batch_size * settings.view_scale**2
        return info.steps * (3 * info.batch_size + 4 * pool) / (3 * views)

    @property
    def fields(self) -> Json:
        """Those of the config that the backbone depends on."""
        return {
            name: value
            for name, value in to_fields(self.experiment.config).items()
            if name.startswith(_IN_EFFECT) and name not in _IDLE
        }

    def digest(self, network_source: str | None) -> str:
        """Of all that the backbone depends on. `network_source` identifies a user's code."""
        identity = {
            "fields": self.fields,
            "images": len(self.rows),
            "pool": digest([Rows(self.experiment.dataset.train.inputs, self.rows)]),
            "outputs": self.experiment.info.num_classes,
            "network_source": network_source,
            "weights": start.weights_digest(self.experiment.config),
        }
        return hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:24]

    def first(self, with_weights: bool = True) -> PretrainProgress:
        """On the host. Without `with_weights`, pretrained ones are not read."""
        seed, inputs = self.experiment.config.pretrain.seed, self.experiment.dataset.train.inputs
        variables = start.before_pretraining(self.experiment, self.rows, with_weights)
        key = jax.random.key(seed, impl="threefry2x32")
        state = jax.jit(self.pretrainer.init)(key, inputs[:1], variables)
        return PretrainProgress.starting(jax.device_get(state))

    def feed(self) -> Advance:
        """`(progress, step) -> (progress, something to wait on)`, under pmap."""
        feed = Feed(
            lambda progress, inputs: progress.advanced(self.pretrainer, inputs),
            (self.experiment.dataset.train.inputs,),
            lambda rows, inputs: inputs[rows],
        )
        is_resident = self.experiment.is_resident
        return (feed.resident(self.log_every) if is_resident else feed.streamed())(self.draw)

    def draw(self, step: int) -> np.ndarray:
        """An epoch drops its last few rows, so that no image is its own negative in a batch."""
        size = self.experiment.config.pretrain.batch_size
        epoch, batch = divmod(step, len(self.rows) // size)
        return self.rows[self._epochs(epoch)[batch * size : (batch + 1) * size]].astype(np.int32)

    @functools.cached_property
    def _epochs(self) -> Sampler:
        count = len(self.rows)
        return Sampler(count, count, self.experiment.config.pretrain.seed, "pretraining")

    def _check_view_scale(self) -> None:
        """A user's network may take images of one size only."""
        if self.experiment.config.pretrain.view_scale == 1 or self.pretrainer.trains:
            return
        state = start.shapes(self.experiment)
        example = self.experiment.dataset.train.inputs[:1]
        views = jax.eval_shape(self.pretrainer.view, jax.random.key(0)[None], example)
        try:
            jax.eval_shape(self.pretrainer.features, state.live, views)
        except Exception as error:  # Flax and JAX have errors of their own for a wrong shape.
            raise UserError(
                f"the network cannot read views of {views.shape[1]} × {views.shape[2]} pixels; "
                "set pretrain.view_scale=1"
            ) from error


def _check(experiment: Experiment, images: int) -> None:
    config, without = experiment.config, "or set pretrain.steps=0"
    if config.init_from:
        raise UserError(
            "pretraining would undo what the run in init_from has learnt; set pretrain.steps=0"
        )
    if experiment.dataset.holds_vectors:
        raise UserError(
            f"pretraining needs images, and this run reads vectors; give images, {without}"
        )
    if not experiment.info.feature_size:
        raise UserError(
            f"pretraining needs model.name {config.model.name!r} to return (logits, features), "
            f"with one vector of features for each example; change that, {without}"
        )
    require_divisible("pretrain.batch_size", config.pretrain.batch_size)
    if images < config.pretrain.batch_size:
        raise UserError(
            f"pretrain.batch_size is {config.pretrain.batch_size:,}, and there are only "
            f"{images:,} images to train on; lower it, {without}"
        )
