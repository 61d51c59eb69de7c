"""A project's examples as they are now, and what its model, if it has one, makes of them."""

import collections
import dataclasses
import functools
from collections.abc import Container, Iterator

import numpy as np

from adsh_prg.data.dataset import UNLABELED, Dataset, Inputs, Rows, chunks, copies_of, groups_of
from adsh_prg.data.splits.checks import CheckRows, training_labels
from adsh_prg.data.splits.choosing import choose_split
from adsh_prg.data.splits.lineage import Lineage, content_mark
from adsh_prg.errors import UserError
from adsh_prg.features.datasets import find_encoders
from adsh_prg.features.texts import TextStore
from adsh_prg.inference.predictor import Predictor
from adsh_prg.inference.trained import TrainedRun
from adsh_prg.probe.graph import Graph
from adsh_prg.probe.names import NameScores
from adsh_prg.probe.questions import audit, familiarity, suggest
from adsh_prg.probe.whitening import directions
from adsh_prg.project.graphs import GraphCache
from adsh_prg.project.labels.photos import Photos
from adsh_prg.project.settings import HOW_TO_READ_TEXT, Settings


@dataclasses.dataclass(frozen=True)
class Collection:
    settings: Settings
    dataset: Dataset
    run: TrainedRun | None = None  # Its model's classes may be fewer than the labels' by now.
    photos: Photos | None = None  # for a folder of images
    graphs: GraphCache = dataclasses.field(default_factory=GraphCache)
    unguessed: Container[str] = ()  # the paths of photos that must get no guess

    @property
    def predictor(self) -> Predictor | None:
        return self.run.predictor if self.run else None

    @functools.cached_property
    def names(self) -> list[str]:
        """Paths, or else row numbers."""
        train = self.dataset.train
        return list(train.names or map(str, range(len(train.labels))))

    @functools.cached_property
    def labels(self) -> np.ndarray:
        """Without the checks', and those that a protocol hides."""
        labels = training_labels(self.dataset)
        if self.settings.split.uses_all_labels:
            return labels
        labeled = choose_split(self.settings.split, self.dataset, Lineage()).labeled
        return np.where(np.isin(np.arange(len(labels)), labeled), labels, UNLABELED)

    @functools.cached_property
    def labeled(self) -> np.ndarray:
        return np.flatnonzero(self.labels != UNLABELED)

    @functools.cached_property
    def graph(self) -> Graph:
        pool = np.setdiff1d(np.arange(len(self.labels)), self.checks.withheld)
        return self.graphs.graph(self.settings, self.dataset, pool)

    @functools.cached_property
    def checks(self) -> CheckRows:
        return CheckRows.of(self.dataset)

    def probabilities(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        assert self.predictor
        return self.predictor.probabilities(Rows(self.dataset.train.inputs, rows))

    @functools.cached_property
    def guesses(self) -> list[tuple[str, float] | tuple[None, None]]:
        """The model's class for each example, and its confidence."""
        if not self.predictor:
            return [(None, None)] * len(self.labels)
        classes, confidences = self.predictor.guesses(self.dataset.train.inputs)
        names = [self.predictor.class_names[at] for at in classes.tolist()]
        each = zip(self.names, names, confidences.tolist(), strict=True)
        return [(None, None) if path in self.unguessed else (x, p) for path, x, p in each]

    @functools.cached_property
    def known_labels(self) -> np.ndarray:
        """With the checks', and without those that a protocol hides."""
        labels, withheld = self.labels.copy(), self.checks.withheld
        labels[withheld] = self.dataset.train.labels[withheld]
        return labels

    def labels_by_content(self) -> dict[str, str]:
        """The label of each training example, which may be empty."""
        classes = [*self.dataset.class_names, ""]
        inputs, labels = self.dataset.train.inputs, self.known_labels
        # Of identical examples, one with a label comes last and so counts.
        rows = (row for row in np.argsort(labels) if self.names[row] not in self.unguessed)
        return {content_mark(inputs[row]): classes[labels[row]] for row in rows}

    def worth_labelling(self, count: int) -> list[int]:
        """Rows, best first."""
        inputs, model = self.dataset.train.inputs, None
        if self.predictor:
            given = (self.dataset.class_names[at] for at in self.labels[self.labeled])
            by_name = collections.Counter(given)
            label_counts = np.array([by_name[name] for name in self.predictor.class_names])
            model = suggest.Model(self.probabilities, label_counts)
        taken = np.concatenate([self.labeled, self.checks.waiting, self.checks.withheld])
        rows = suggest.candidates(copies_of(self.dataset.train), taken, np.arange(len(inputs)))
        return suggest.by_features(self.graph, rows, self.labeled, model, count, self.settings.seed)

    def strays_first(self, inputs: Inputs | None = None) -> np.ndarray:
        """The order of the `inputs`, or of the training examples."""
        inputs = self.dataset.train.inputs if inputs is None else inputs
        names = self.predictor.as_trained.name_scores if self.predictor else None
        return familiarity.strays_first(self.graph, self.labeled, inputs, names)

    def similar_to(
        self, features: np.ndarray, inputs: Inputs | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """As `strays_first`, from the most similar to these features, and with their cosines."""
        inputs = self.dataset.train.inputs if inputs is None else inputs
        wanted = directions(self.graph.scaling, features[None])[0]
        parts = (directions(self.graph.scaling, chunk) @ wanted for chunk in chunks(inputs))
        cosines = np.concatenate(list(parts)).clip(-1, 1)
        order = np.argsort(-cosines, kind="stable")
        return order, cosines[order]

    @functools.cached_property
    def texts(self) -> TextStore | None:
        return find_encoders(self.settings).texts if self.photos else None

    def matching(self, words: str, inputs: Inputs | None = None) -> tuple[np.ndarray, np.ndarray]:
        """As `similar_to`, for a text."""
        if self.texts is None:
            raise UserError(
                f"this run's encoder reads no text; for one that does, {HOW_TO_READ_TEXT}"
            )
        if not words.strip():
            raise UserError("say in a few words what the photos show")
        inputs = self.dataset.train.inputs if inputs is None else inputs
        (vector,) = self.texts.of_classes([words.strip()])
        scores = NameScores.of(
            vector[None] / np.linalg.norm(vector), self.texts.columns, inputs.shape[1]
        )
        cosines = np.concatenate([scores.logits(chunk)[:, 0] for chunk in chunks(inputs)])
        order = np.argsort(-cosines, kind="stable")
        return order, cosines[order]

    def require_photos(self) -> Photos:
        if self.photos is None:
            raise UserError(
                f"this needs a folder of photos, and {self.settings.data.source} is none"
            )
        return self.photos

    def doubts(self) -> list[audit.Doubt]:
        """One for each label, most doubtful first. With fewer than two classes there are none."""
        labeled, num_classes = self.labeled, len(self.dataset.class_names)
        if num_classes < 2 or not len(labeled):
            return []
        labels, groups = self.labels[labeled], groups_of(self.dataset.train)[labeled]
        return audit.doubts(self.graph, labeled, labels, groups, num_classes, self.settings.seed)
