"""The photos as they were read, with the run's model at that moment, and the rankings of both."""

import functools
import os
from typing import NamedTuple

import numpy as np

from adsh_prg.data.dataset import Rows, copies_of
from adsh_prg.data.folders.image_store import file_stamp
from adsh_prg.errors import UserError
from adsh_prg.probe.questions.audit import IN_DOUBT
from adsh_prg.progress import announce
from adsh_prg.project.labels.current import CurrentLabels
from adsh_prg.project.project import Project
from adsh_prg.review.taken_model import TakenModel
from adsh_prg.runs.journal.class_names import folded
from adsh_prg.runs.journal.model_classes import class_numbers
from adsh_prg.runs.journal.state import numbers_by_name

_SUGGESTIONS = 600


class Doubt(NamedTuple):
    label: int  # with `proposal`, a class's number in the journal
    proposal: int
    score: float


class Snapshot:
    """Photos are known by their positions, and classes by their numbers in the journal."""

    def __init__(self, project: Project) -> None:
        self.collection = collection = project.collection(draws_checks=True)
        settings, run = collection.settings, collection.run
        if collection.photos is None or not settings.split.uses_all_labels:
            raise UserError(
                f"review needs a run on a folder of images, with split.protocol=given and no "
                f"split.labeled; "
                f"{project.folder} has {settings.data.source} and {settings.split.protocol}"
            )
        self.photos = photos = collection.photos
        self._stamps = [self._stamp(at) for at in range(len(photos.paths))]
        self._positions = np.array([photos.positions[name] for name in collection.names], int)
        self.copies = -1 - np.arange(len(photos.paths))  # Those left out are like no other.
        self.copies[self._positions] = copies_of(collection.dataset.train)

        with project.store.reading() as state:
            known = class_numbers(state, run.record) if run else []
        names = run.record.class_names if run else []
        further = [name for name, number in zip(names, known, strict=True) if number is None]
        project.store.number_classes(photos, further)
        self.labels = project.store.current(photos)  # as the rankings saw them
        with project.store.reading() as state:
            numbers = class_numbers(state, run.record) if run else []
        self.model = TakenModel(run, [-1 if x is None else x for x in numbers]) if run else None
        announce("Ranking the photos")
        self._rank()

    def is_on_disk(self, at: int) -> bool:
        """Whether the photo's file is as it was."""
        return self._stamp(at) == self._stamps[at]

    def like(self, positions: list[int]) -> set[int]:
        """These, and their near copies."""
        return set(np.flatnonzero(np.isin(self.copies, self.copies[positions])).tolist())

    def blind(self, current: CurrentLabels) -> set[int]:
        """Those that get no guess, since whoever sees one for a check tends to agree with it."""
        return current.checks | self.like(current.waiting_checks)

    def open_positions(self, current: CurrentLabels) -> np.ndarray:
        """Those whose class is left to the model."""
        taken = [*current.labels, *current.aside, *current.disputes, *self.blind(current)]
        return np.setdiff1d(self.photos.for_training, taken).astype(int)

    def similar_to(self, at: int) -> list[int]:
        """That photo, and then all others."""
        order, _ = self.collection.similar_to(self.photos.features[at], self._usable_features)
        return list(dict.fromkeys([at, *self._usable[order].tolist()]))

    def matching(self, words: str) -> list[int]:
        return self._usable[self.collection.matching(words, self._usable_features)[0]].tolist()

    @functools.cached_property
    def unfamiliar(self) -> list[int]:
        if len(self._positions) < 2:
            return []
        return self._usable[self.collection.strays_first(self._usable_features)].tolist()

    @functools.cached_property
    def _usable(self) -> np.ndarray:
        """With those that are set aside, since they may be brought back."""
        return np.array(self.photos.for_training, int)

    @property
    def _usable_features(self) -> Rows:
        return Rows(self.photos.features, self._usable)

    def _rank(self) -> None:
        self.next: list[int] = self._positions.tolist()
        self.doubts: dict[int, Doubt] = {}
        collection = self.collection
        if len(self._positions) < 2:
            return
        self.next = self._positions[collection.worth_labelling(_SUGGESTIONS)].tolist()
        numbers = numbers_by_name(self.labels.classes)
        classes = [numbers.get(folded(name)) for name in collection.dataset.class_names]
        for row, other, score in collection.doubts():
            label, proposal = classes[collection.labels[row]], classes[other]
            if score > IN_DOUBT and label is not None and proposal is not None:
                self.doubts[int(self._positions[row])] = Doubt(label, proposal, score)

    def _stamp(self, at: int) -> bytes:
        return file_stamp(os.path.join(self.photos.root, self.photos.paths[at]))
