"""What the routes ask of a project. It holds the models that pages have taken, and no label."""

import contextlib
import functools
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from adsh_prg.errors import UserError
from adsh_prg.files import stamp_of
from adsh_prg.project.fitting import TooFewLabels
from adsh_prg.project.labels import decisions, undo
from adsh_prg.project.labels.current import CurrentLabels
from adsh_prg.project.labels.draft import Draft
from adsh_prg.project.labels.photos import Photos
from adsh_prg.project.labels.store import Decide
from adsh_prg.project.labels.table_edits import PhotosChanged
from adsh_prg.project.project import Project
from adsh_prg.project.trust import drawing
from adsh_prg.review import notices, shown, views
from adsh_prg.review.decision import Decision, Need
from adsh_prg.review.overview import overview
from adsh_prg.review.photo_ids import PhotoIds
from adsh_prg.review.snapshot import Doubt, Snapshot
from adsh_prg.review.taken_model import Guesses, TakenModel
from adsh_prg.review.worker import Worker
from adsh_prg.runs import renewal
from adsh_prg.runs.folder import Json
from adsh_prg.runs.journal.class_names import folded
from adsh_prg.runs.journal.state import EDITED_TABLE, Entry, numbers_by_name

_KEPT_GENERATIONS = 12  # those that pages have asked for last
_GONE = {"path": "", "label": "", "classNumber": None, "setAside": False, "isGone": True}


class Generation(NamedTuple):
    """What a page keeps of a snapshot until it takes the next."""

    number: int
    model: TakenModel | None
    doubts: dict[int, Doubt]  # by the id of the photo


class Newest(NamedTuple):
    generation: Generation
    snapshot: Snapshot
    ids: PhotoIds


class Choice(NamedTuple):
    """What a page has taken, and what its user needs of that model."""

    generation: int = 0  # 0 is the newest
    precision: float | None = None
    recall: float | None = None
    class_number: int | None = None


class Session:
    newest: Newest

    def __init__(self, project: Project) -> None:
        self.project, self.worker = project, Worker(self._fit, self._load)
        self._generations: dict[int, Generation] = {}
        self._last_used: dict[int, float] = {}
        self._label_files: Sequence[str] = ()
        self._overview = functools.lru_cache(2)(overview)
        self._decided = functools.lru_cache(4)(_decide)
        with project.store.reading() as state:
            self._first_revision = state.revision
        with self.worker.listening():
            self._load()

    def generation(self, number: int) -> Generation:
        """The newest, if that one is no longer kept."""
        found = self._generations.get(number, self.newest.generation)
        if number:
            self._last_used[found.number] = time.monotonic()
        return found

    def labels(self, snapshot: Snapshot) -> CurrentLabels:
        return self._readable_labels(snapshot)[0]

    def state(self, choice: Choice) -> Json:
        is_new_model = renewal.stamp(self.project.folder) != self._model_stamp
        if is_new_model or self._stamp_label_files() != self._label_file_stamps:
            self.worker.start(fits=False)
        worker = self.worker
        # Read first, so that a finished training never shows beside the model before it.
        training = {"running": worker.is_training, "message": worker.message, "error": worker.error}
        (newest, snapshot, ids), taken = self.newest, self.generation(choice.generation)
        current, problem = self._readable_labels(snapshot)
        with self.project.store.reading() as state:
            edits = notices.of_last_step(state, self._first_revision)
            last = next(reversed(undo.undoable(state)), None)
        found, decision = (
            self._overview(snapshot, taken.model, current),
            self.decision(choice, current),
        )
        doubts = ((ids.positions.get(id_), doubt) for id_, doubt in taken.doubts.items())
        sought = (
            None if choice.class_number is None else current.class_names.get(choice.class_number)
        )
        return found | {
            "doubtful": sum(
                at is not None and views.is_in_doubt(current, at, x) for at, x in doubts
            ),
            "found": {"asked": choice.class_number, "now": current.class_numbers.get(sought or "")},
            "generation": newest.number,
            "takenGeneration": taken.number,
            "training": training,
            "notices": list(filter(None, [problem, *edits, *worker.warnings, *found["notices"]])),
            "lastStep": last and _describe_step(last),
            "decision": decision and decision.describe(snapshot.open_positions(current)),
        }

    def decision(self, choice: Choice, current: CurrentLabels) -> Decision | None:
        """None while nothing is needed, or there is no model."""
        model, name = self.generation(choice.generation).model, ""
        if choice.recall and choice.class_number is not None:
            name = current.class_names.get(choice.class_number, "")
        need = Need(choice.precision, choice.recall if name else None, name)
        if not (model and model.run(current) and any(need)):
            return None
        return self._decided(model, model.names(current), current.photos, need)

    def order(self, newest: Newest, place: views.Place, choice: Choice) -> list[int]:
        snapshot, current = newest.snapshot, self.labels(newest.snapshot)
        if place.view in ("class", "confused"):
            place = place._replace(
                name=self.class_name(place.name), other=self.class_name(place.other)
            )
        if place.view != "look":
            positions = views.order(snapshot, current, place)
        elif decision := self.decision(choice._replace(generation=0), current):
            positions = decision.needing_a_look(snapshot.open_positions(current))
        else:
            positions = []
        return [newest.ids.by_position[at] for at in positions]

    def photos(self, ids: Sequence[int], place: views.Place, choice: Choice) -> list[Json]:
        """With today's labels, and the guesses of the model that the page has taken."""
        newest, (_, model, doubts) = self.newest, self.generation(choice.generation)
        snapshot, current = newest.snapshot, self.labels(newest.snapshot)
        guesses = model.guesses(current) if model else Guesses.none(current.photos)
        blind, decision = snapshot.blind(current), self.decision(choice, current)
        name = self.class_name(place.name) if place.view == "class" else ""
        is_by_name = views.is_found_by_name(snapshot, model, current, name)

        def answer(id_: int, at: int) -> Json:
            doubt = doubts.get(id_)
            if place.view == "held" and at in current.held_back:
                return views.proposal(current, current.held_back[at])
            if at in blind:
                return {}
            if place.view == "doubtful" and doubt and views.is_in_doubt(current, at, doubt):
                proposed = current.class_names[doubt.proposal]
                return views.proposal(current, proposed) | {"doubt": doubt.score}
            if is_by_name:
                return {} if at in current.labels else views.proposal(current, name)
            flagged = decision.need.class_name if decision and decision.flagged[at] else ""
            return views.guess(current, guesses, at) | {"flagged": flagged}

        described = []
        for id_ in ids:
            at, photo = self.position(newest, id_), {"id": id_, "guess": "", "confidence": None}
            described.append(
                photo | (_GONE if at is None else views.describe(current, at) | answer(id_, at))
            )
        return described

    def find(self, path: str) -> int | None:
        _, snapshot, ids = self.newest
        at = snapshot.photos.at_path(path)
        return None if at is None else ids.by_position[at]

    def file_of(self, id_: int) -> tuple[Path, str] | None:
        """With its digest. None if that picture is not there now, and then it is looked for."""
        newest = self.newest
        at, photos = self.position(newest, id_), newest.snapshot.photos
        if at is None:
            return None
        if not newest.snapshot.is_on_disk(at):
            self.worker.start(fits=False)
            return None
        return photos.root / photos.paths[at], photos.files[at]

    def label(
        self, changes: Mapping[int, decisions.Change], seen: Mapping[int, shown.ShownPhoto] | None
    ) -> Entry | None:
        """By id. Without what was `seen`, it is done whatever has changed meanwhile."""
        newest, positions = self.newest, {}
        for id_ in changes:
            if (at := self.position(newest, id_)) is None:
                raise UserError("a photo is gone or has been replaced; open this view again")
            positions[id_] = at

        def decide(draft: Draft) -> Entry | None:
            wanted = {positions[id_]: change for id_, change in changes.items()}
            if seen is not None:
                shown.require_classes(draft, wanted)
                shown.require_photos(draft, {positions[id_]: x for id_, x in seen.items()})
            wanted = {at: shown.despite_deletion(draft, change) for at, change in wanted.items()}
            return decisions.label_photos(draft, wanted)

        return self.project.store.decide(newest.snapshot.photos, decide)

    def draw_checks(self, count: int, tops_up: bool) -> None:
        collection = self.newest.snapshot.collection
        self.decide(lambda draft: drawing.draw(draft, collection, count, tops_up))

    def decide(self, decision: Decide) -> Entry | None:
        return self.project.store.decide(self.newest.snapshot.photos, decision)

    def class_name(self, name: str) -> str:
        """What the class of this name, or of this former one, is called."""
        with self.project.store.reading() as state:
            return state.name_of(numbers_by_name(state.classes).get(folded(name))) or name

    def position(self, newest: Newest, id_: int) -> int | None:
        if not 0 <= id_ < newest.ids.count:
            raise UserError(f"there is no photo {id_}")
        return newest.ids.positions.get(id_)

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
        snapshot, earlier = Snapshot(self.project), self.newest if self._generations else None
        ids = PhotoIds(snapshot.photos, earlier.ids if earlier else None)
        doubts = {ids.by_position[at]: doubt for at, doubt in snapshot.doubts.items()}
        generation = Generation(max(self._generations, default=0) + 1, snapshot.model, doubts)

        kept = sorted(self._generations, key=lambda number: self._last_used.get(number, 0))
        if (
            earlier
            and earlier.snapshot.collection.dataset.encoder != snapshot.collection.dataset.encoder
        ):
            kept = []  # Their models cannot read the new features.
        generations = {number: self._generations[number] for number in kept[-_KEPT_GENERATIONS:]}
        self._generations = generations | {generation.number: generation}
        self.newest = Newest(generation, snapshot, ids)
        self._label_files = snapshot.collection.settings.data.labels
        self._label_file_stamps = self._stamp_label_files()  # They may be other files now.

    def _stamp_label_files(self) -> list[object]:
        return [stamp_of(Path(file)) for file in self._label_files]


def _decide(model: TakenModel, names: tuple[str, ...], photos: Photos, need: Need) -> Decision:
    return Decision(model.with_names(names), photos, need)


def _describe_step(entry: Entry) -> Json:
    is_edit = entry.action == EDITED_TABLE
    return {"revision": entry.revision, "description": entry.description, "isEdit": is_edit}
