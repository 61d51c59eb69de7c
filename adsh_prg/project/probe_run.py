"""Fits a probe to a project's data, and writes its run folder."""

import dataclasses
import itertools
from collections.abc import Sequence

import numpy as np

from adsh_prg.data.dataset import UNLABELED, Dataset, Inputs, Rows, groups_of
from adsh_prg.data.splits.checks import CheckSample
from adsh_prg.data.splits.choosing import choose_split
from adsh_prg.data.splits.lineage import Lineage
from adsh_prg.features.datasets import find_encoders
from adsh_prg.probe.folds import Folds, cross_validate
from adsh_prg.probe.graph import Graph
from adsh_prg.probe.model import Probe, fit_probe
from adsh_prg.probe.names import NameScores, judge_names
from adsh_prg.probe.questions.checks import missing_checks
from adsh_prg.probe.questions.familiarity import References
from adsh_prg.probe.scores import CHECK, confusion_of
from adsh_prg.progress import announce
from adsh_prg.project.graphs import GraphCache
from adsh_prg.project.settings import Settings
from adsh_prg.runs.checkpoints import Arrays
from adsh_prg.runs.folder import RunFolder
from adsh_prg.runs.probe_file import write_probe
from adsh_prg.runs.record import Record
from adsh_prg.runs.results import text, writing
from adsh_prg.runs.results.gallery import gallery
from adsh_prg.runs.results.labeled_paths import LabeledPaths
from adsh_prg.runs.results.scored import Scored, scored_examples
from adsh_prg.runs.results.sheet import check_sheet, fold_sheet, score_sheet
from adsh_prg.runs.results.unseen import SampleAnswers, logits_for
from adsh_prg.runs.summary import NamesVerdict, SampleCounts, Summary

_FURTHER_FOLDS = 5


class ProbeRun:
    """Making one checks the data and chooses its split. `fit` does the work.

    Args:
        automatic: The fields that were not given.
        sample: What judges the model, if that is more than the data set's own checks.
    """

    def __init__(
        self,
        settings: Settings,
        dataset: Dataset,
        automatic: Sequence[str] = (),
        sample: CheckSample | None = None,
    ) -> None:
        self._settings, self._dataset = settings, dataset
        self._sample = sample or CheckSample.of(dataset)
        self.scored: Scored | None = None  # once it is fitted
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
                "scoring": text.describe_scoring(dataset, split, settings.folds, self._sample),
                "folder": workdir,
            }
        )

    def fit(self, folder: RunFolder | None, graphs: GraphCache) -> Summary:
        """Without a `folder`, nothing is written."""
        dataset, split = self._dataset, self.split
        announce("Linking similar photos")
        graph = graphs.graph(self._settings, dataset, split.trained_on)
        announce("Fitting the model")
        probe, folds = self._fitted(graph, split.labeled), self._cross_validated(graph)
        temperature = folds.fit_temperature() if folds else 1.0
        logits = self._unseen_logits(graph, probe, folds) / temperature
        checks = SampleAnswers.of_checks(self._sample, logits)
        summary, self.scored = self._scores(probe, folds, checks)
        summary = dataclasses.replace(
            summary, names=self._verdict(graph), sample=self._sample_counts(checks)
        )
        if folder:
            announce("Saving the model")
            record = dataclasses.replace(self.record, temperature=temperature)
            writing.write_split(folder, dataset, split, Lineage())
            write_probe(folder, probe, record)
            writing.write_record(folder, dataset, record)
            arrays = self._arrays(graph, probe, folds, checks, temperature)
            writing.write_results(folder, summary, arrays)
        return summary

    def _fitted(self, graph: Graph, labeled: np.ndarray) -> Probe:
        labels, num_classes = self._dataset.train.labels[labeled], len(self._dataset.class_names)
        spreading = self._settings.graph.how_labels_spread
        decay = self._settings.optimizer.weight_decay
        return fit_probe(graph, labeled, labels, num_classes, spreading, decay, self._names)

    def _cross_validated(self, graph: Graph) -> Folds | None:
        train, labeled = self._dataset.train, self.split.labeled

        numbers = itertools.count(1)

        def fit_and_predict(kept: np.ndarray, held_out: np.ndarray) -> np.ndarray:
            announce(f"Scoring, part {next(numbers)} of {self._settings.folds}")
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

    def _unseen_logits(self, graph: Graph, probe: Probe, folds: Folds | None) -> np.ndarray:
        """For the sample. A member whose label trains gets those of a model without that label."""
        train, labeled, rows = self._dataset.train, self.split.labeled, self._sample.rows
        logits = logits_for(self._sample.examples, self._dataset, probe.logits)
        is_seen = np.isin(rows, labeled)
        if folds:
            is_folded = np.isin(rows, folds.rows)
            logits[is_folded] = folds.logits[np.searchsorted(folds.rows, rows[is_folded])]
            is_seen &= ~is_folded
        groups = groups_of(train)
        seen_groups = np.unique(groups[rows[is_seen]])
        for fold in range(min(_FURTHER_FOLDS, len(seen_groups))):
            held = seen_groups[fold::_FURTHER_FOLDS]
            members = np.flatnonzero(is_seen & np.isin(groups[rows], held))
            kept, logits[members] = labeled[~np.isin(groups[labeled], held)], 0
            if len(kept) or self._names:
                logits[members] = self._fitted(graph, kept).logits(train.inputs[rows[members]])
        return logits

    def _scores(
        self, probe: Probe, folds: Folds | None, checks: SampleAnswers
    ) -> tuple[Summary, Scored | None]:
        dataset, split = self._dataset, self.split
        name, examples = scored_examples(dataset, split, self._sample, folds is not None)
        if examples and name == CHECK:
            scored = Scored(examples, np.log(checks.scored.probabilities + 1e-37), checks)
            return check_sheet(dataset, split, checks, folds), scored
        if examples:
            scored = Scored(examples, probe.logits(examples.inputs))
            confusion = confusion_of([scored.logits], examples.labels)
            return score_sheet(dataset, split, confusion, None, probe.logits), scored
        if folds:
            scored = Scored(dataset.train.subset(folds.rows), folds.logits)
            return fold_sheet(dataset, split, folds), scored
        return score_sheet(dataset, split, None, None, probe.logits), None

    def _sample_counts(self, checks: SampleAnswers) -> SampleCounts | None:
        sample = self._sample
        if not len(sample.rows):
            return None
        return SampleCounts(
            out_of_fold=int(np.isin(sample.rows[sample.scored], self.split.labeled).sum()),
            unanswered=int(np.sum(checks.labels == UNLABELED)),
            waiting=int(np.sum((checks.labels == UNLABELED) & (sample.rows >= 0))),
            skipped=len(checks.skipped.labels),
            uncovered=int(np.sum(~sample.is_covered)),
            missing=missing_checks(checks.scored.labels, len(self._dataset.class_names)),
        )

    def _arrays(
        self,
        graph: Graph,
        probe: Probe,
        folds: Folds | None,
        checks: SampleAnswers,
        temperature: float,
    ) -> dict[str, Arrays]:
        """What later commands need, by the stem of its file."""
        settings, dataset, split, sample = self._settings, self._dataset, self.split, self._sample

        def calibrated(inputs: Inputs) -> np.ndarray:
            return probe.logits(inputs) / temperature

        # Photos that have joined stay unfamiliar until their checks have labels.
        copies, covered = dataset.train.copies, graph.sample[sample.is_covered[graph.sample]]
        references = References.of(graph, probe.scaling, calibrated, settings.seed, copies, covered)
        answers = SampleAnswers.for_promises(checks, dataset, calibrated)
        arrays = {
            "references": references._asdict(),
            "sample_answers": answers._asdict(),
            "unseen_answers": answers.unseen._asdict(),
        }
        if sample.pictures is not None:
            arrays["covered_photos"] = {"pictures": sample.pictures}
        if folds:
            arrays["folds"] = folds._asdict()
        if dataset.train.names:
            arrays["labeled_paths"] = LabeledPaths.of(dataset, self.scored)._asdict()
        if settings.report and (
            photos := gallery(settings.data, dataset, split, probe.logits, self.scored)
        ):
            arrays["photos"] = photos
        return arrays
