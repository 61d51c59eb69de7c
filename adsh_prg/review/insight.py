"""What one model says of the photos. Each ranking is worked out when it is first wanted."""

import functools

import numpy as np

from adsh_prg.data.dataset import UNLABELED
from adsh_prg.features.familiarity import closeness
from adsh_prg.features.neighbors import nearest
from adsh_prg.inference.audit import doubts
from adsh_prg.inference.collection import Collection
from adsh_prg.inference.suggest import worth_labelling
from adsh_prg.runs import renewal
from adsh_prg.runs.folder import Json, RunFolder
from adsh_prg.training.scores import CROSS_VALIDATED, FOLDS_CAVEAT, interval

_SUGGESTIONS, _REFERENCES, _NEIGHBORS, _UNFAMILIAR_SHARE = 600, 4096, 3, 0.05


class Insight:
    def __init__(self, collection: Collection) -> None:
        self.collection, self.paths = collection, collection.names
        self.rows = {path: row for row, path in enumerate(self.paths)}
        names = collection.dataset.class_names
        self.labels = ["" if at == UNLABELED else names[at] for at in collection.labels.tolist()]
        self.classes = collection.predictor.class_names if collection.predictor else []
        self.guesses = [""] * len(self.paths)
        if self.classes:
            self.guesses = [self.classes[at] for at in collection.probabilities.argmax(1).tolist()]
        folder = RunFolder(renewal.current(collection.folder))
        self._summary = folder.read("summary")
        self._history = (folder.read("history") or {"models": []})["models"]

    @functools.cached_property
    def next(self) -> list[str]:
        return [self.paths[row] for row in worth_labelling(self.collection, _SUGGESTIONS)]

    @functools.cached_property
    def doubtful(self) -> dict[str, str]:
        """By path, the class that is likelier than its label."""
        names = self.collection.dataset.class_names
        found = doubts(self.collection)
        return {self.paths[row]: names[other] for row, other, score in found if score > 0.5}

    @functools.cached_property
    def unfamiliar(self) -> list[str]:
        rows, graph = np.arange(len(self.paths)), self.collection.graph
        stride, vectors = 1 + len(rows) // _REFERENCES, graph.directions(rows)
        own = np.where(rows % stride, -1, rows // stride)
        order = np.argsort(closeness(nearest(vectors, vectors[::stride], _NEIGHBORS, own)))
        return [self.paths[row] for row in order[: int(np.ceil(_UNFAMILIAR_SHARE * len(rows)))]]

    def certainty(self, name: str) -> np.ndarray:
        """[N] the model's probability of that class, or 0 if it is new."""
        if name not in self.classes:
            return np.zeros(len(self.paths))
        return self.collection.probabilities[:, self.classes.index(name)]

    @functools.cached_property
    def score(self) -> Json | None:
        if not (summary := self._summary) or not summary["scored_split"]:
            return None
        scores = [model["balanced_accuracy"] for model in self._history]
        return {
            "value": summary["balanced_accuracy"],
            "interval": summary["balanced_accuracy_interval"],
            "examples": f"{summary['scored_count']:,} {summary['scored_split']} photos",
            "caveat": FOLDS_CAVEAT * (summary["scored_split"] == CROSS_VALIDATED),
            "history": [score for score in scores if score is not None],
        }

    @functools.cached_property
    def recalls(self) -> dict[str, Json]:
        """Of the classes that were scored, each with its value under the model before."""
        if not (self.score and self._summary):
            return {}
        before = {}
        for model in self._history[-2:-1]:
            before = dict(zip(model["class_names"], model["per_class_recall"] or (), strict=False))
        counts = np.sum(self._summary["confusion_matrix"], axis=1, keepdims=True)
        each = zip(self.classes, self._summary["per_class_recall"], counts, strict=True)
        return {
            name: {"value": value, "interval": interval(value, count), "before": before.get(name)}
            for name, value, count in each
            if value is not None
        }
