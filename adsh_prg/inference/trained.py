"""A saved run together with its Predictor and its data."""

import functools

import numpy as np

from adsh_prg.config.datasets import load_data, scored_examples
from adsh_prg.config.loading import updated
from adsh_prg.data.dataset import Dataset
from adsh_prg.data.splits.protocols import Split
from adsh_prg.errors import UserError
from adsh_prg.inference.predictor import Predictor
from adsh_prg.probe.folds import Folds
from adsh_prg.probe.scores import confusion_of
from adsh_prg.runs.folder import Json
from adsh_prg.runs.ownership import CORRECTIONS
from adsh_prg.runs.results.sheet import score_sheet
from adsh_prg.runs.saved import SavedRun


class TrainedRun(SavedRun):
    @functools.cached_property
    def predictor(self) -> Predictor:
        return Predictor.of(self)

    @property
    def identity(self) -> Json:
        return {"step": self.checkpoint.step, "method": self.config.method}

    def data(self) -> tuple[Dataset, Split]:
        config, own = self.config, self.folder.path / CORRECTIONS
        if config.data.corrections and own.is_file():  # It moves with the run.
            config = updated(config, {"data.corrections": str(own)})
        dataset = load_data(config)
        if dataset.fingerprint != self.facts["data"]:
            remedy = "train a new run that starts from it, with init_from"
            remedy = "run fit again" if self.config.encoder.name else remedy
            raise UserError(
                f"the images or labels of {self.config.data.source} are not those that "
                f"{self.folder.path} was trained on; {remedy}"
            )
        saved = self.folder.require("split")
        try:
            split = Split(*(np.array(saved[name], int) for name in Split._fields))
        except (ValueError, TypeError):
            split = None
        if split is None or split.fingerprint != self.facts["split"]:
            raise UserError(f"{self.folder.path / 'split.json'} is damaged, or was edited")
        return dataset, split

    def evaluate(self) -> Json:
        dataset, split = self.data()
        _, examples = scored_examples(dataset, split)
        confusion, folds = None, None
        if not examples and (arrays := self.folder.read_arrays("folds")):
            folds = Folds(**arrays)
            confusion = folds.confusion
        if examples:
            confusion = confusion_of(self.predictor.probabilities(examples.inputs), examples.labels)
        return self.identity | score_sheet(dataset, split, confusion, folds)
