"""A resolved config and its data, as the objects that train."""

import dataclasses
import functools
from pathlib import Path
from typing import Any, Self

import numpy as np
from ml_collections import ConfigDict

from adsh_prg import plugins
from adsh_prg.config.adapter_checks import check_head_start
from adsh_prg.config.loading import to_fields
from adsh_prg.core import Batch, Learner
from adsh_prg.data.dataset import Dataset
from adsh_prg.data.randomness import stream
from adsh_prg.data.splits.choosing import choose_split
from adsh_prg.data.splits.lineage import Lineage
from adsh_prg.data.splits.protocols import Split, SplitSettings
from adsh_prg.data.splits.strangers import PoolTruth
from adsh_prg.errors import UserError
from adsh_prg.inference import frozen_body
from adsh_prg.methods import BUNDLED, Info
from adsh_prg.methods.registry import Factory
from adsh_prg.methods.settings import MethodSettings
from adsh_prg.models.architecture import Architecture
from adsh_prg.models.network import Network
from adsh_prg.models.weights import hub
from adsh_prg.parallel.devices import batch_axis
from adsh_prg.parallel.feed import Advance, Feed
from adsh_prg.runs.record import Record
from adsh_prg.schema import typed
from adsh_prg.training.assembly.draws import Draw, Draws
from adsh_prg.training.assembly.labeled import LabeledData
from adsh_prg.training.assembly.method import check_method
from adsh_prg.training.assembly.network import check_network, feature_size, make_views
from adsh_prg.training.assembly.optimizer import Optimizer
from adsh_prg.training.carry import Progress

# By the field that names a user's code: the fact of a record that holds its digest.
SOURCE_FACTS = {
    "method": "method_source",
    "model.name": "network_source",
    "augment.views": "views_source",
}


@dataclasses.dataclass(frozen=True)
class Experiment:
    config: ConfigDict  # with every automatic value chosen
    dataset: Dataset
    split: Split
    labeled: LabeledData
    info: Info
    factory: Factory
    optimizer: Optimizer
    learner: Learner
    inherited: Lineage  # from the run in `config.init_from`

    @classmethod
    def build(
        cls, config: ConfigDict, dataset: Dataset, inherited: Lineage, factory: Factory | None
    ) -> Self:
        dataset.require_classes()
        check_head_start(config, dataset.class_names)
        inputs, num_classes = dataset.train.inputs, len(dataset.class_names)
        fields = to_fields(config)
        module = Architecture.of(fields).module(num_classes, config.dtype, batch_axis())
        check_network(config, module, inputs, num_classes)
        split = choose_split(typed(SplitSettings, fields, "split."), dataset, inherited)
        is_even = config.labeled_sampling == "even"
        labeled = LabeledData(split.labeled, dataset.train.labels[split.labeled], is_even)
        info = Info(
            num_classes=num_classes,
            pool_size=len(split.pool),
            label_counts=labeled.class_counts(num_classes),
            batch_size=config.batch_size,
            pool_batch_size=config.batch_size * config.unlabeled_ratio,
            steps=config.steps,
            feature_size=feature_size(module, inputs),
            head_class=int(np.argmax(split.label_counts(dataset))) if is_even else None,
        )
        settings = MethodSettings.of(fields, factory)
        factory, method = settings.factory, settings.plain(info)
        if getattr(method, "uses_pool", False) and not info.pool_size:
            raise UserError(
                f"the pool is empty, and method {config.method!r} needs one: "
                "add unlabelled data or set split.labeled_in_pool=true"
            )
        check_method(config, info, factory, method, inputs.shape[1:])
        optimizer = Optimizer.of(config, module)
        learner = Learner(
            module,
            settings.corrected(method, info),
            optimizer.transformation(),
            make_views(config, inputs),
            unlabeled_weight=config.unlabeled_weight,
            ema_decay=config.ema_decay,
            forward=config.forward,
            bn_momentum=config.model.bn_momentum if isinstance(module, Network) else 0,
            axis_name=batch_axis(),
            trains=frozen_body.trains if config.finetune.adapter else None,
        )
        return cls(config, dataset, split, labeled, info, factory, optimizer, learner, inherited)

    def record(self, automatic: list[str]) -> Record:
        config, fields = self.config, to_fields(self.config)
        facts: dict[str, Any] = {
            SOURCE_FACTS[field]: plugins.code_digest(files)
            for field, files in self.own_code.items()
        }
        if self.learner.method.predict:  # Prediction builds the method again only if it has a say.
            facts["method_info"] = self.info._asdict()
        if config.model.pretrained and not config.init_from:
            facts["pretrained"] = hub.pinned_if_cached(config.model.pretrained)
        if config.finetune.adapter:
            facts["frozen_weights"] = frozen_body.find_weights(fields).digest
        split = self.split.fingerprint
        return Record.of("network", fields, self.dataset, automatic=automatic, split=split, **facts)

    @property
    def own_code(self) -> dict[str, list[Path]]:
        """The files of a user's method, network and views, by the field that names each."""
        config = self.config
        own = [name for name in ("model.name", "augment.views") if plugins.is_plugin(config[name])]
        factories = {name: plugins.load(name, config[name]) for name in own}
        if config.method not in BUNDLED:
            factories["method"] = self.factory
        return {name: plugins.source_files(config[name], factories[name]) for name in factories}

    @functools.cached_property
    def draws(self) -> Draws:
        return Draws(self.config, self.learner.method, self.split.pool, self.labeled)

    def seen_rows(self, count: int, purpose: str) -> np.ndarray:
        """A fixed random sample, with repeats if need be, of the examples that training sees."""
        sees_pool = self.learner.method.uses_pool or self.config.pretrain.steps
        rows = self.split.trained_on if sees_pool else self.split.labeled
        return np.resize(stream(self.config.seed, purpose).permutation(rows), count)

    @property
    def is_resident(self) -> bool:
        return self.dataset.train.inputs.nbytes <= self.config.device_budget_gb * 1e9

    def feed(self) -> Advance:
        """`(progress, step) -> (progress, something to wait on)`, under pmap."""
        learner, train = self.learner, self.dataset.train

        def step(progress: Progress, taken: tuple[Batch, Any]) -> Progress:
            return progress.advanced(learner, *taken)

        truth = PoolTruth.of(self.dataset, self.split).labels
        feed = Feed(step, (train.inputs, truth), Draw.take)
        following = feed.resident(self.config.log_every) if self.is_resident else feed.streamed()
        return following(self.draws)
