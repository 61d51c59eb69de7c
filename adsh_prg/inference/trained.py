"""A saved run together with its Predictor and its data."""

import dataclasses
import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np

from adsh_prg.data.dataset import Dataset
from adsh_prg.data.folders.survey import Decisions
from adsh_prg.data.splits.checks import CheckSample
from adsh_prg.data.splits.protocols import Split
from adsh_prg.errors import UserError
from adsh_prg.features.datasets import load_data
from adsh_prg.features.known import KnownPhotos
from adsh_prg.inference.predictor import Predictor
from adsh_prg.probe.folds import Folds
from adsh_prg.probe.scores import CHECK, CROSS_VALIDATED, confusion_of
from adsh_prg.runs import renewal
from adsh_prg.runs.journal.file import Journal
from adsh_prg.runs.journal.model_classes import present_names
from adsh_prg.runs.journal.state import LabelState
from adsh_prg.runs.results.scored import scored_examples
from adsh_prg.runs.results.sheet import check_sheet, fold_sheet, score_sheet
from adsh_prg.runs.results.unseen import SampleAnswers, logits_for
from adsh_prg.runs.saved import SavedRun
from adsh_prg.runs.summary import Summary
from adsh_prg.schema import Values


@dataclasses.dataclass(frozen=True)
class TrainedRun(SavedRun):
    renamed: Sequence[str] | None = None  # as the Predictor takes it

    @classmethod
    def open(cls, path: str | Path, overrides: Values | None = None) -> Self:
        """A project's classes have the names that they have been given since."""
        run = super().open(path, overrides)
        return run.named_as_in(Journal(Path(path).expanduser()).read())

    def named_as_in(self, state: LabelState) -> Self:
        names = present_names(state, self.record)
        renamed = None if names == self.record.class_names else names
        return self if renamed == self.renamed else dataclasses.replace(self, renamed=renamed)

    @functools.cached_property
    def predictor(self) -> Predictor:
        known = KnownPhotos(renewal.home_of(self.folder.path))
        predictor = dataclasses.replace(Predictor.of(self), renamed=self.renamed, known=known)
        if not predictor.class_names:
            raise UserError(f"every class of the model in {self.folder.path} is deleted; fit again")
        return predictor

    def class_numbers(self) -> dict[str, int]:
        """The predictor's class for each name, and for each that a class had when it was fitted."""
        numbers = {name: number for number, name in enumerate(self.predictor.class_names)}
        for former, present in zip(self.record.class_names, self.renamed or (), strict=False):
            if present:
                numbers.setdefault(former, numbers[present])
        return numbers

    @property
    def label_counts(self) -> list[int]:
        """For the predictor's classes."""
        counts = np.array(self.folder.require("split")["labeled_counts"])
        return self.predictor.merged(counts).astype(int).tolist()

    @property
    def learnt(self) -> list[str]:
        """The marks of the examples whose labels it learnt from, as a `Lineage` has them."""
        return self.folder.require("lineage")["own"]["trained"]

    def identified(self, summary: Summary) -> Summary:
        """Adds the step and the method of the checkpoint that the scores are of."""
        if self.record.is_probe:
            return summary
        method = self.record.fields["method"]
        return dataclasses.replace(summary, step=self.checkpoint.step, method=method)

    def data(self) -> tuple[Dataset, Split]:
        """The data that the model was made from. It is an error if that has changed."""
        saved = self.folder.require("split")
        dataset = self._dataset(saved.get("overrules"))
        if dataset.fingerprint != self.record.data:
            remedy = "train a new run that starts from it, with init_from"
            if self.record.kind == "project":
                remedy = "run fit again"
            raise UserError(
                f"the images or labels of {self.record.inputs.data.source} have changed, or are "
                f"read differently now, and are not those that {self.folder.path} was trained on; "
                f"{remedy}"
            )
        try:
            split = Split(*(np.array(saved[name], int) for name in Split._fields))
        except (ValueError, TypeError):
            split = None
        if split is None or split.fingerprint != self.record.split:
            raise UserError(f"{self.folder.path / 'split.json'} is damaged, or was edited")
        return dataset, split

    def _dataset(self, decisions: Any) -> Dataset:
        """With the labels that the journal gave at the time."""
        record = self.record
        return load_data(
            record.inputs,
            record.split_settings.strangers,
            needs_labels=record.kind == "network",
            learns_names=record.is_probe,
            known=KnownPhotos(renewal.home_of(self.folder.path)) if record.is_probe else None,
            settled_files=record.inputs.data.labels,
            find_decisions=(lambda survey: Decisions.from_json(decisions)) if decisions else None,
        )

    def evaluate(self) -> Summary:
        dataset, split = self.data()
        folds = Folds(**arrays) if (arrays := self.folder.read_arrays("folds")) else None
        summary = Summary.read(self.folder) if self.record.is_probe else None
        if summary and summary.scored_split == CROSS_VALIDATED and folds:
            return fold_sheet(dataset, split, folds)
        # Some answers to the checks are from models that are not kept.
        if summary and summary.scored_split == CHECK and (answers := self.kept_answers()):
            return check_sheet(dataset, split, answers, folds)
        _, examples = scored_examples(dataset, split)
        confusion, as_trained = None, self.predictor.as_trained
        if examples:
            confusion = confusion_of(as_trained.probabilities(examples.inputs), examples.labels)
        folds = None if examples else folds
        return self.identified(score_sheet(dataset, split, confusion, folds, as_trained.logits))

    def kept_answers(self) -> SampleAnswers | None:
        if not self.record.is_probe:  # They may be those of an earlier length of the run.
            summary = Summary.read(self.folder)
            if not (summary and summary.step == self.checkpoint.step):
                return None
        arrays = self.folder.read_arrays("sample_answers")
        return SampleAnswers(**arrays) if arrays else None

    def answers(self) -> SampleAnswers:
        """On the checks or the test set. Where they are not kept, that needs the run's data."""
        if kept := self.kept_answers():
            return kept
        (dataset, _), logits_of = self.data(), self.predictor.as_trained.logits
        sample = CheckSample.of(dataset)
        checks = SampleAnswers.of_checks(sample, logits_for(sample.examples, dataset, logits_of))
        return SampleAnswers.for_promises(checks, dataset, logits_of)
