"""What the routes ask of a project. It holds the last few models, and no label of its own."""

import contextlib
import functools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from adsh_prg.errors import UserError
from adsh_prg.files import stamp_of
from adsh_prg.project import disputes
from adsh_prg.project.fitting import TooFewLabels
from adsh_prg.project.labels import decisions, undo
from adsh_prg.project.labels.current import CurrentLabels
from adsh_prg.project.labels.store import Decide
from adsh_prg.project.labels.table_edits import PhotosChanged
from adsh_prg.project.project import Project
from adsh_prg.project.trust import drawing
from adsh_prg.review import views
from adsh_prg.review.overview import overview
from adsh_prg.review.photo_ids import PhotoIds
from adsh_prg.review.snapshot import Snapshot
from adsh_prg.review.worker import Worker
from adsh_prg.runs import renewal
from adsh_prg.runs.folder import Json
from adsh_prg.runs.journal.class_names import folded
from adsh_prg.runs.journal.state import (
    EDITED_TABLE,
    FOLLOWED_PHOTOS,
    FOUND_CLASSES,
    Entry,
    numbers_by_name,
)

_KEPT_GENERATIONS, _MOST_NOTICES = 3, 5
_NOTICED = (EDITED_TABLE, FOLLOWED_PHOTOS, FOUND_CLASSES)  # Nobody did these in the page.
_GONE = {"path": "", "label": "", "setAside": False, "isGone": True}


class Generation(NamedTuple):
    number: int
    snapshot: Snapshot
    ids: PhotoIds


class Session:
    def __init__(self, project: Project) -> None:
        self.project, self.worker = project, Worker(self._fit, self._load)
        self._generations: list[Generation] = []
        self._overview = functools.lru_cache(1)(overview)
        with project.store.reading() as state:
            self._first_revision = state.revision
        with self.worker.listening():
            self._load()

    @property
    def newest(self) -> Generation:
        return self._generations[-1]

    def state(self) -> Json:
        is_new_model = renewal.stamp(self.project.folder) != self._model_stamp
        if is_new_model or self._stamp_label_files() != self._label_file_stamps:
            self.worker.start(fits=False)
        worker = self.worker
        # Read first, so that a finished training never shows beside the model before it.
        training = {"running": worker.is_training, "message": worker.message, "error": worker.error}
        number, snapshot, _ = self.newest
        current, problem = self._readable_labels(snapshot)
        with self.project.store.reading() as state:
            recent = state.entries[self._first_revision :]
            last = next(reversed(undo.undoable(state)), None)
        notices = [x.description for x in recent if x.action in _NOTICED]
        warnings = (x for x in worker.warnings if not x.casefold().startswith("people disagree"))
        notices = [*warnings, *notices[-_MOST_NOTICES:], problem]
        notices += disputes.describe_classes(current)
        return self._overview(snapshot, current) | {
            "generation": number,
            "training": training,
            "notices": list(dict.fromkeys(filter(None, notices))),
            "lastStep": last and _describe_step(last),
        }

    def order(self, generation: Generation, place: views.Place) -> list[int]:
        current, _ = self._readable_labels(generation.snapshot)
        if place.view in ("class", "confused"):
            place = place._replace(
                name=self.class_name(place.name), other=self.class_name(place.other)
            )
        positions = views.order(generation.snapshot, current, place)
        return [generation.ids.by_position[at] for at in positions]

    def photos(self, ids: Sequence[int], view: str = "", generation: int = 0) -> list[Json]:
        """With today's labels, and the guesses of the model that the page is on."""
        newest, described = self.newest, []
        shown = next((x for x in self._generations if x.number == generation), newest)
        current, _ = self._readable_labels(newest.snapshot)
        without_guess = newest.snapshot.like_checks(current)
        for id_ in ids:
            at, shown_at = self._position(newest, id_), shown.ids.positions.get(id_)
            photo = {"id": id_, "guess": "", "confidence": None}
            photo |= _GONE if at is None else views.describe(current, at)
            if at is not None and shown_at is not None and at not in without_guess:
                photo |= views.guess(shown.snapshot, current, shown_at, view)
            described.append(photo)
        return described

    def find(self, path: str) -> int | None:
        _, snapshot, ids = self.newest
        at = snapshot.photos.at_path(path)
        return None if at is None else ids.by_position[at]

    def file_of(self, id_: int) -> tuple[Path, str] | None:
        """With its digest. None if that picture is not there now, and then it is looked for."""
        newest = self.newest
        at, photos = self._position(newest, id_), newest.snapshot.photos
        if at is None:
            return None
        if not newest.snapshot.is_on_disk(at):
            self.worker.start(fits=False)
            return None
        return photos.root / photos.paths[at], photos.files[at]

    def label(self, changes: Mapping[int, decisions.Change]) -> Entry | None:
        newest, by_position = self.newest, {}
        for id_, change in changes.items():
            if (at := self._position(newest, id_)) is None:
                raise UserError("a photo is gone or has been replaced; open this view again")
            by_position[at] = change
        decision = functools.partial(decisions.label_photos, changes=by_position)
        return self.project.store.decide(newest.snapshot.photos, decision)

    def draw_checks(self, count: int) -> None:
        collection = self.newest.snapshot.collection
        self.decide(lambda draft: drawing.draw(draft, collection, count))

    def decide(self, decision: Decide) -> Entry | None:
        return self.project.store.decide(self.newest.snapshot.photos, decision)

    def class_name(self, name: str) -> str:
        """What the class of this name, or of this former one, is called."""
        with self.project.store.reading() as state:
            return state.name_of(numbers_by_name(state.classes).get(folded(name))) or name

    def _position(self, generation: Generation, id_: int) -> int | None:
        if not 0 <= id_ < generation.ids.count:
            raise UserError(f"there is no photo {id_}")
        return generation.ids.positions.get(id_)

    def _readable_labels(self, snapshot: Snapshot) -> tuple[CurrentLabels, str]:
        """While review.csv cannot be read, the journal's labels are shown, with the reason."""
        try:
            return self.project.store.current(snapshot.photos), ""
        except UserError as error:
            if isinstance(error, PhotosChanged):
                self.worker.start(fits=False)
            return self.project.store.recorded(snapshot.photos), str(error)

    def _fit(self) -> None:
        with contextlib.suppress(TooFewLabels):  # New photos are embedded all the same.
            self.project.fit()

    def _load(self) -> None:
        # Noted first, so that a load that fails is not tried again until something changes.
        self._model_stamp: object = renewal.stamp(self.project.folder)
        self._label_file_stamps: list[object] = self._stamp_label_files()
        snapshot, earlier = Snapshot(self.project), self._generations
        ids = PhotoIds(snapshot.photos, earlier[-1].ids if earlier else None)
        generation = Generation(earlier[-1].number + 1 if earlier else 1, snapshot, ids)
        self._generations = [*earlier, generation][-_KEPT_GENERATIONS:]
        self._label_file_stamps = self._stamp_label_files()  # They may be other files now.

    def _stamp_label_files(self) -> list[object]:
        files = self.newest.snapshot.collection.settings.data.labels if self._generations else ()
        return [stamp_of(Path(file)) for file in files]


def _describe_step(entry: Entry) -> Json:
    is_edit = entry.action == EDITED_TABLE
    return {"revision": entry.revision, "description": entry.description, "isEdit": is_edit}
