"""The photos and what one model says of them. It never changes, so that a page can stay on it."""

import os

import numpy as np

from adsh_prg.data.dataset import copies_of
from adsh_prg.data.folders.image_store import file_stamp
from adsh_prg.errors import UserError
from adsh_prg.inference.predictor import Predictor
from adsh_prg.probe.questions.audit import IN_DOUBT
from adsh_prg.project.labels.current import CurrentLabels
from adsh_prg.project.project import Project
from adsh_prg.review.score_card import ScoreCard
from adsh_prg.runs.journal.class_names import folded
from adsh_prg.runs.journal.model_classes import class_numbers
from adsh_prg.runs.journal.state import numbers_by_name

_SUGGESTIONS = 600


class Snapshot:
    """Photos are known by their positions, and classes by their numbers in the journal."""

    def __init__(self, project: Project) -> None:
        self.collection = collection = project.collection(draws_checks=True)
        settings, run = collection.settings, collection.run
        if collection.photos is None or settings.split.protocol != "given":
            raise UserError(
                f"review needs a run on a folder of images, with split.protocol=given; "
                f"{project.folder} has {settings.data.source} and {settings.split.protocol}"
            )
        self.photos = photos = collection.photos
        self._stamps = [self._stamp(at) for at in range(len(photos.paths))]
        self._positions = np.array([photos.positions[name] for name in collection.names], int)
        self._copies = -1 - np.arange(len(photos.paths))  # Those left out are like no other.
        self._copies[self._positions] = copies_of(collection.dataset.train)

        with project.store.reading() as state:
            known = class_numbers(state, run.record) if run else []
        names = run.record.class_names if run else []
        further = [name for name, number in zip(names, known, strict=True) if number is None]
        project.store.number_classes(photos, further)
        self.labels = project.store.current(photos)  # as the rankings saw them
        with project.store.reading() as state:
            numbers = class_numbers(state, run.record) if run else []
        self.model_classes = [-1 if number is None else number for number in numbers]
        self.score_card = ScoreCard(run, self.model_classes) if run else None

        self._predictor = Predictor.of(run) if run else None
        self.guesses = np.full(len(photos.paths), -1)
        self.confidences = np.zeros(len(photos.paths))
        if self._predictor:
            best, self.confidences = self._predictor.guesses(photos.features)
            self.guesses = np.array(self.model_classes)[best]
        self._rank()

    def is_on_disk(self, at: int) -> bool:
        """Whether the photo's file is as it was."""
        return self._stamp(at) == self._stamps[at]

    def like_checks(self, current: CurrentLabels) -> set[int]:
        """The checks and their near copies. Whoever sees a guess for one tends to agree with it."""
        is_like = np.isin(self._copies, self._copies[list(current.checks)])
        return set(np.flatnonzero(is_like).tolist())

    def surest_first(self, positions: list[int], classes: list[int]) -> list[int]:
        """By the model's probability of these classes together."""
        if not (self._predictor and positions):
            return positions
        is_wanted = np.isin(self.model_classes, classes)
        batches = self._predictor.probabilities(self.photos.features[positions])
        certainty = np.concatenate([batch[:, is_wanted].sum(1) for batch in batches])
        return [positions[at] for at in np.argsort(-certainty, kind="stable")]

    def similar_to(self, at: int) -> list[int]:
        """That photo, and then all others."""
        order, _ = self.collection.similar_to(self.photos.features[at])
        return list(dict.fromkeys([at, *self._positions[order].tolist()]))

    def matching(self, words: str) -> list[int]:
        return self._positions[self.collection.matching(words)[0]].tolist()

    def _rank(self) -> None:
        self.next: list[int] = self._positions.tolist()
        self.unfamiliar: list[int] = []
        self.doubts: dict[int, tuple[int, float]] = {}  # the likelier class, and the score
        collection = self.collection
        if len(self._positions) < 2:
            return
        self.next = self._positions[collection.worth_labelling(_SUGGESTIONS)].tolist()
        self.unfamiliar = self._positions[collection.strays_first()].tolist()
        numbers = numbers_by_name(self.labels.classes)
        for row, other, score in collection.doubts():
            number = numbers.get(folded(collection.dataset.class_names[other]))
            if score > IN_DOUBT and number is not None:
                self.doubts[int(self._positions[row])] = number, score

    def _stamp(self, at: int) -> bytes:
        return file_stamp(os.path.join(self.photos.root, self.photos.paths[at]))
