"""A saved run together with its Predictor and its data."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from adsh_prg.data.dataset import Dataset
from adsh_prg.data.folders.survey import Decisions
from adsh_prg.data.splits.protocols import Split
from adsh_prg.errors import UserError
from adsh_prg.features.datasets import load_data
from adsh_prg.inference.predictor import Predictor
from adsh_prg.probe.folds import Folds
from adsh_prg.probe.scores import confusion_of
from adsh_prg.runs.results.scored import scored_examples
from adsh_prg.runs.results.sheet import score_sheet
from adsh_prg.runs.saved import SavedRun
from adsh_prg.runs.summary import Summary


@dataclasses.dataclass(frozen=True)
class TrainedRun(SavedRun):
    renamed: Sequence[str] | None = None  # as the Predictor takes it

    @functools.cached_property
    def predictor(self) -> Predictor:
        predictor = dataclasses.replace(Predictor.of(self), renamed=self.renamed)
        if not predictor.class_names:
            raise UserError(f"every class of the model in {self.folder.path} is deleted; fit again")
        return predictor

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
            find_decisions=(lambda survey: Decisions.from_json(decisions)) if decisions else None,
        )

    def evaluate(self) -> Summary:
        dataset, split = self.data()
        _, examples = scored_examples(dataset, split)
        confusion, folds = None, None
        if not examples and (arrays := self.folder.read_arrays("folds")):
            folds = Folds(**arrays)
            confusion = folds.confusion
        as_trained = self.predictor.as_trained
        if examples:
            confusion = confusion_of(as_trained.probabilities(examples.inputs), examples.labels)
        return self.identified(score_sheet(dataset, split, confusion, folds, as_trained.logits))
