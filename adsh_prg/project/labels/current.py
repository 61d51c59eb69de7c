"""Each photo's label at one revision: the journal's decisions, laid over the label files."""

import functools

from adsh_prg.data.dataset import Check
from adsh_prg.data.folders.survey import Decisions
from adsh_prg.data.labels.corrections import Correction
from adsh_prg.project.labels.class_names import folded
from adsh_prg.project.labels.photos import Photos
from adsh_prg.project.labels.state import LabelState, PhotoRecord, numbers_by_name


class CurrentLabels:
    """Photos are known by their positions. It stays as it is when the journal grows."""

    def __init__(self, state: LabelState, photos: Photos) -> None:
        self.photos, self.revision = photos, state.revision
        self.classes = {number: x for number, x in state.classes.items() if x.exists}
        self.class_names = {number: state.name_of(number) for number in state.classes}
        self.numbers = photos.match(state.photos)  # of the photos' records
        self.records = {at: state.photos[number] for at, number in self.numbers.items()}
        matched = set(self.numbers.values())
        self.unmatched: dict[int, PhotoRecord] = {
            number: x
            for number, x in state.photos.items()
            if x.is_decided and number not in matched
        }

        by_name = numbers_by_name(self.classes)
        texts = {*photos.given.values(), *photos.test.values(), *photos.named_classes}
        self.renames = {
            text: self.class_names[by_name[folded(text)]]
            for text in texts
            if folded(text) in by_name
        }
        deleted = (record for record in state.classes.values() if record.is_deleted)
        gone = {name for record in deleted for name in record.folded_names}
        # Those of --classes, with their descriptions, unless someone has deleted them since.
        self.named_classes = {
            name: description
            for name, description in photos.named_classes.items()
            if name in self.renames or folded(name) not in gone
        }
        self._merged = {folded(x.name) for x in state.classes.values() if x.merged_into is not None}
        self._added = {x.name for n, x in self.classes.items() if n not in state.found_classes}
        self.labels = {at: self.renames.get(text, text) for at, text in photos.given.items()}
        self.aside = set(photos.given_aside)
        self.reviewed: set[int] = set()  # those whose label a person has given or confirmed
        for at, record in self.records.items():
            if record.is_decided and at not in photos.test:
                self._overrule(at, record)
        self.checks = {
            at: Check(*record.check)
            for at, record in self.records.items()
            if record.check and at not in photos.test and at not in self.aside
        }

    @functools.cached_property
    def waiting_checks(self) -> list[int]:
        """Those without a label. Their order is random, so that one may stop at any of them."""
        waiting = self.checks.keys() - self.labels.keys()
        return sorted(waiting, key=lambda at: self.photos.pixels[at])

    @functools.cached_property
    def held_back(self) -> dict[int, PhotoRecord]:
        """The records of other pictures, by the position of the photo that now has their path."""
        places = ((self.photos.at_path(x.path), x) for x in self.unmatched.values())
        return {at: record for at, record in places if at is not None and at not in self.reviewed}

    @property
    def gone(self) -> list[str]:
        paths = (record.path for record in self.unmatched.values() if not record.is_held_back)
        return [path for path in paths if self.photos.at_path(path) is None]

    def label_in(self, record: PhotoRecord) -> str:
        return "" if record.label is None else self.class_names.get(record.label, "")

    def decisions(self) -> Decisions:
        decided = (at for at, record in self.records.items() if record.is_decided)
        corrections = {
            self.photos.paths[at]: Correction(self.labels.get(at, ""), at in self.aside)
            for at in decided
        }
        renames = {old: new for old, new in self.renames.items() if old != new}
        checks = {self.photos.paths[at]: check for at, check in self.checks.items()}
        return Decisions(corrections, renames, self._descriptions(), checks)

    def _descriptions(self) -> dict[str, str]:
        """Of each class that a person has named or chosen. Without one, its name serves."""
        chosen = self._added | {self.label_in(record) for record in self.records.values()}
        found = {name: name for name in sorted(chosen) if name}
        for name, description in self.named_classes.items():
            # The first to have had the name, since a later class may have taken it over.
            holders = (x.name for x in self.classes.values() if folded(name) in x.folded_names)
            present = next(holders, name)
            found.setdefault(present, present)
            if description != name and (present == name or folded(name) not in self._merged):
                found[present] = description
        return found

    def _overrule(self, at: int, record: PhotoRecord) -> None:
        if record.is_aside:
            self.aside.add(at)
        else:
            self.aside.discard(at)
        is_outdated = record.stands_for and record.stands_for != self.photos.given.get(at)
        if record.label is None or is_outdated:
            return
        if not record.stands_for:
            self.reviewed.add(at)
        self.labels.pop(at, None)
        if name := self.label_in(record):
            self.labels[at] = name
