"""One photo set and one seed, with the product's own `fit` on its features."""

import dataclasses
import tempfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from sklearn.metrics import balanced_accuracy_score

from adsh_prg.data.cache import cache_root
from adsh_prg.data.dataset import Check, Dataset, Examples, in_memory
from adsh_prg.data.splits.checks import CheckSample
from adsh_prg.features.copies import with_near_copies
from adsh_prg.inference.trained import TrainedRun
from adsh_prg.project.collection import Collection
from adsh_prg.project.graphs import GraphCache
from adsh_prg.project.probe_run import ProbeRun
from adsh_prg.project.settings import Settings
from adsh_prg.runs.folder import RunFolder
from benchmarks.photo_sets import Photos
from benchmarks.photos import QUICK

Figures = dict[str, float | list[float]]  # A list holds several trials, or none.


@dataclasses.dataclass(frozen=True)
class Trial:
    photos: Photos
    seed: int
    scratch: Path
    others: list[Photos]  # the other sets
    graphs: GraphCache = dataclasses.field(default_factory=GraphCache)

    def dataset(
        self, features: np.ndarray, labels: np.ndarray, checks: Mapping[int, Check] | None = None
    ) -> Dataset:
        """Its classes are named by their numbers among all, since some may have no label."""
        classes = np.unique(labels[labels >= 0])
        encoded = np.where(labels < 0, -1, np.searchsorted(classes, labels)).astype(np.int32)
        train = Examples(features, encoded, list(map(str, range(len(labels)))))
        dataset = in_memory(train, None, list(map(str, classes)))
        by_name = {str(row): check for row, check in (checks or {}).items()}
        dataset = dataclasses.replace(dataset, encoder=self.photos.encoder, checks=by_name)
        return with_near_copies(dataset, cache_root(""))

    def fit(self, features: np.ndarray, labels: np.ndarray, folds: int = 0) -> TrainedRun:
        return self.fit_to(self.dataset(features, labels), folds)

    def fit_to(
        self, dataset: Dataset, folds: int = 0, sample: CheckSample | None = None
    ) -> TrainedRun:
        settings = Settings.of(QUICK | {"folds": folds, "seed": self.seed})
        folder = RunFolder(tempfile.mkdtemp(dir=self.scratch))
        ProbeRun(settings, dataset, sample=sample).fit(folder, self.graphs)
        return TrainedRun.open(folder.path)

    def collection(self, dataset: Dataset, run: TrainedRun | None = None) -> Collection:
        return Collection(Settings.of({"seed": self.seed}), dataset, run, None, self.graphs)

    def test_probabilities(self, run: TrainedRun) -> np.ndarray:
        features = self.photos.features[self.photos.is_test]
        return np.concatenate(list(run.predictor.probabilities(features)))

    def test_score(self, run: TrainedRun) -> float:
        guesses = np.array(run.predictor.class_names, int)[self.test_probabilities(run).argmax(1)]
        return balanced_accuracy_score(self.photos.labels[self.photos.is_test], guesses)
