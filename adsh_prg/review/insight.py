"""What one model says of the photos. Each ranking is worked out when it is first wanted."""

import functools
from pathlib import Path

import numpy as np

from adsh_prg.data.dataset import UNLABELED
from adsh_prg.probe.neighbors import nearest
from adsh_prg.probe.questions.familiarity import closeness
from adsh_prg.probe.scores import CROSS_VALIDATED, FOLDS_CAVEAT, interval
from adsh_prg.project.collection import Collection
from adsh_prg.runs import renewal
from adsh_prg.runs.folder import Json, RunFolder

_SUGGESTIONS, _REFERENCES, _NEIGHBORS, _UNFAMILIAR_SHARE = 600, 4096, 3, 0.05


class Insight:
    def __init__(self, collection: Collection, run: Path) -> None:
        self.collection, self.paths = collection, collection.names
        self.rows = {path: row for row, path in enumerate(self.paths)}
        names = collection.dataset.class_names
        self.labels = ["" if at == UNLABELED else names[at] for at in collection.labels.tolist()]
        self.classes = collection.predictor.class_names if collection.predictor else []
        self.guesses = [guess or "" for guess, _ in collection.guesses]
        folder = RunFolder(renewal.current(run))
        self._summary = folder.read("summary")
        self._history = (folder.read("history") or {"models": []})["models"]

    @functools.cached_property
    def next(self) -> list[str]:
        return [self.paths[row] for row in self.collection.worth_labelling(_SUGGESTIONS)]

    @functools.cached_property
    def doubtful(self) -> dict[str, str]:
        """By path, the class that is likelier than its label."""
        names = self.collection.dataset.class_names
        found = self.collection.doubts()
        return {self.paths[row]: names[other] for row, other, score in found if score > 0.5}

    @functools.cached_property
    def unfamiliar(self) -> list[str]:
        rows, graph = np.arange(len(self.paths)), self.collection.graph
        stride, vectors = 1 + len(rows) // _REFERENCES, graph.directions(rows)
        own = np.where(rows % stride, -1, rows // stride)
        order = np.argsort(closeness(nearest(vectors, vectors[::stride], _NEIGHBORS, own)))
        return [self.paths[row] for row in order[: int(np.ceil(_UNFAMILIAR_SHARE * len(rows)))]]

    def guess(self, row: int) -> tuple[str, float | None]:
        return self.guesses[row], self.collection.guesses[row][1]

    def surest_first(self, name: str, rows: list[int]) -> list[int]:
        """Positions in `rows`, by the model's probability of that class."""
        if name not in self.classes or not rows:
            return list(range(len(rows)))
        column, batches = self.classes.index(name), self.collection.probabilities(np.array(rows))
        certainty = np.concatenate([batch[:, column] for batch in batches])
        return np.argsort(-certainty, kind="stable").tolist()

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
