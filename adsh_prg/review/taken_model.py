"""One model, for as long as a page keeps it, even after the run has been given another."""

import dataclasses
import functools
import shutil
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from adsh_prg.inference.explain import Explainer
from adsh_prg.inference.trained import TrainedRun
from adsh_prg.project.labels.current import CurrentLabels
from adsh_prg.project.labels.photos import Photos
from adsh_prg.review.score_card import ScoreCard
from adsh_prg.runs.folder import RunFolder
from adsh_prg.runs.ownership import run_files


class Guesses(NamedTuple):
    """By the position of the photo."""

    classes: np.ndarray  # numbers in the journal, or −1
    confidences: np.ndarray

    @classmethod
    def none(cls, photos: Photos) -> "Guesses":
        return cls(np.full(len(photos.paths), -1), np.zeros(len(photos.paths)))


class TakenModel:
    """`classes` are the journal's numbers of the model's classes."""

    def __init__(self, run: TrainedRun, classes: list[int]) -> None:
        self._scratch = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        self.folder, self.classes = Path(self._scratch.name), classes
        for file in run_files(run.folder.path):
            if file.is_file():
                shutil.copyfile(file, self.folder / file.name)
        self._run = dataclasses.replace(run, folder=RunFolder(self.folder))
        self.score_card = ScoreCard(self._run, classes)
        self.with_names = functools.lru_cache(1)(self._with_names)
        self.explainer = functools.lru_cache(1)(lambda x: Explainer(self.with_names(x).predictor))
        self._guessed = functools.lru_cache(1)(self._guess)

    def names(self, current: CurrentLabels) -> tuple[str, ...]:
        """What each of the model's classes is called by now."""
        return tuple(current.class_names.get(number, "") for number in self.classes)

    def run(self, current: CurrentLabels) -> TrainedRun | None:
        """Under those names. None if every class is deleted."""
        names = self.names(current)
        return self.with_names(names) if any(names) else None

    def guesses(self, current: CurrentLabels) -> Guesses:
        if not (run := self.run(current)):
            return Guesses.none(current.photos)
        best, confidences = self._guessed(self.names(current), current.photos)
        numbers = [current.class_numbers[name] for name in run.predictor.class_names]
        return Guesses(np.array(numbers)[best], confidences)

    def _with_names(self, names: tuple[str, ...]) -> TrainedRun:
        return dataclasses.replace(self._run, renamed=list(names))

    def _guess(self, names: tuple[str, ...], photos: Photos) -> tuple[np.ndarray, np.ndarray]:
        return self.with_names(names).predictor.guesses(photos.features)
