"""Fits a probe to a project's data, and writes its run folder."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from adsh_prg.data.dataset import Dataset, Inputs, Rows, chunks, groups_of
from adsh_prg.data.splits.choosing import choose_split
from adsh_prg.data.splits.lineage import Lineage
from adsh_prg.features.datasets import find_encoders
from adsh_prg.probe.folds import Folds, cross_validate
from adsh_prg.probe.graph import Graph
from adsh_prg.probe.model import Probe, fit_probe
from adsh_prg.probe.names import NameScores, judge_names
from adsh_prg.probe.questions.familiarity import References
from adsh_prg.probe.scores import confusion_of
from adsh_prg.project.settings import Settings
from adsh_prg.runs.checkpoints import Arrays
from adsh_prg.runs.folder import RunFolder
from adsh_prg.runs.probe_file import write_probe
from adsh_prg.runs.record import Record
from adsh_prg.runs.results import text, writing
from adsh_prg.runs.results.gallery import gallery
from adsh_prg.runs.results.labeled_paths import LabeledPaths
from adsh_prg.runs.results.scored import scored_examples
from adsh_prg.runs.results.sheet import score_sheet
from adsh_prg.runs.results.unseen import UnseenAnswers
from adsh_prg.runs.summary import NamesVerdict, Summary


class GraphCache:
    """Keeps the last graph for as long as the examples and the settings stay the same."""

    def __init__(self) -> None:
        self._last: tuple[Any, Graph] | None = None

    def graph(self, settings: Settings, dataset: Dataset, rows: np.ndarray) -> Graph:
        options: dict[str, Any] = {
            "neighbors": settings.graph.neighbors,
            "sample_size": settings.graph.sample_size_for(len(dataset.class_names)),
            "whitening": settings.graph.whitening,
        }
        features = dataset.content_digest, dataset.encoder, settings.dtype
        key, last = (features, rows.tobytes(), settings.seed, options), self._last
        if last is None or last[0] != key:
            graph = Graph.build(dataset.train.inputs, rows, settings.seed, **options)
            last = self._last = key, graph
        return last[1]


class ProbeRun:
    """Making one checks the data and chooses its split. `fit` does the work.

    Args:
        automatic: The fields that were not given.
    """

    def __init__(self, settings: Settings, dataset: Dataset, automatic: Sequence[str] = ()) -> None:
        self._settings, self._dataset = settings, dataset
        dataset.require_classes()
        self._names = None
        if dataset.descriptions and (texts := find_encoders(settings).texts):
            vectors = texts.of_classes(list(dataset.descriptions.values()))
            self._names = NameScores.of(vectors, texts.columns, dataset.train.inputs.shape[1])
        self.split = choose_split(settings.split, dataset, Lineage())
        facts = {"automatic": list(automatic), "split": self.split.fingerprint, "is_probe": True}
        self.record = Record.of("project", settings.fields, dataset, **facts)

    def describe(self, workdir: object) -> str:
        settings, dataset, split = self._settings, self._dataset, self.split
        features = settings.encoder.name if dataset.encoder else "the given vectors"
        labels = "spread labels" if settings.graph.spreading else "the labels"
        if self._names:
            labels += " and class names"
        return text.aligned(
            {
                "run": f"a linear head on {features}, from {labels}, seed {settings.seed}",
                "labels": text.describe_labels(dataset, split),
                "pool": f"{len(split.pool):,} of {dataset.train.inputs.shape[1]:,} features"
                + text.describe_truth(dataset, split),
                "scoring": text.describe_scoring(dataset, split, settings.folds),
                "folder": workdir,
            }
        )

    def fit(self, folder: RunFolder | None, graphs: GraphCache) -> Summary:
        """Without a `folder`, nothing is written."""
        dataset, split = self._dataset, self.split
        graph = graphs.graph(self._settings, dataset, split.trained_on)
        probe, folds = self._fitted(graph, split.labeled), self._cross_validated(graph)
        temperature = folds.fit_temperature() if folds else 1.0
        summary = dataclasses.replace(self._scores(probe, folds), names=self._verdict(graph))
        if folder:
            record = dataclasses.replace(self.record, temperature=temperature)
            writing.write_split(folder, dataset, split, Lineage())
            write_probe(folder, probe, record)
            writing.write_record(folder, dataset, record)
            writing.write_results(folder, summary, self._arrays(graph, probe, folds, temperature))
        return summary

    def _fitted(self, graph: Graph, labeled: np.ndarray) -> Probe:
        labels, num_classes = self._dataset.train.labels[labeled], len(self._dataset.class_names)
        spreading = self._settings.graph.how_labels_spread
        decay = self._settings.optimizer.weight_decay
        return fit_probe(graph, labeled, labels, num_classes, spreading, decay, self._names)

    def _cross_validated(self, graph: Graph) -> Folds | None:
        train, labeled = self._dataset.train, self.split.labeled

        def fit_and_predict(kept: np.ndarray, held_out: np.ndarray) -> np.ndarray:
            return self._fitted(graph, kept).logits(Rows(train.inputs, held_out))

        labels, groups = train.labels[labeled], groups_of(train)[labeled]
        count, seed = self._settings.folds, self._settings.split.seed
        return cross_validate(labeled, labels, groups, count, seed, fit_and_predict, train.copies)

    def _verdict(self, graph: Graph) -> NamesVerdict | None:
        if self._names is None:
            return None
        labeled, classes = self.split.labeled, self._dataset.class_names
        logits = self._names.centered(graph).logits_of_all(Rows(graph.inputs, labeled))
        verdict = judge_names(logits, self._dataset.train.labels[labeled])
        contradicted = {classes[k]: classes[other] for k, other in verdict.contradicted.items()}
        return NamesVerdict(round(verdict.trust, 4), verdict.balanced_accuracy, contradicted)

    def _scores(self, probe: Probe, folds: Folds | None) -> Summary:
        _, examples = scored_examples(self._dataset, self.split)
        confusion = folds.confusion if folds else None
        if examples:
            batches = chunks(examples.inputs, 4 * len(self._dataset.class_names))
            confusion = confusion_of(map(probe.logits, batches), examples.labels)
        return score_sheet(self._dataset, self.split, confusion, folds, probe.logits)

    def _arrays(
        self, graph: Graph, probe: Probe, folds: Folds | None, temperature: float
    ) -> dict[str, Arrays]:
        """What later commands need, by the stem of its file."""
        settings, dataset, split = self._settings, self._dataset, self.split

        def calibrated(inputs: Inputs) -> np.ndarray:
            return probe.logits(inputs) / temperature

        copies = dataset.train.copies
        references = References.of(graph, probe.scaling, calibrated, settings.seed, copies)
        arrays = {
            "references": references._asdict(),
            "unseen_answers": UnseenAnswers.of(dataset, calibrated)._asdict(),
        }
        if folds:
            arrays["folds"] = folds._asdict()
        if dataset.train.names:
            arrays["labeled_paths"] = LabeledPaths.of(dataset, split, probe.logits, folds)._asdict()
        if settings.report and (
            photos := gallery(settings.data, dataset, split, probe.logits, folds)
        ):
            arrays["photos"] = photos
        return arrays
