"""Each photo's label at one revision: the journal's decisions, laid over the label files."""

import dataclasses
import functools

from adsh_prg.data.dataset import Check
from adsh_prg.data.folders.survey import Decisions
from adsh_prg.data.labels.corrections import CHECK_KINDS, TOP_UP, Correction
from adsh_prg.project.labels.filed import filed_labels
from adsh_prg.project.labels.photos import Photos
from adsh_prg.runs.formats.entries import PHOTO_PARTS
from adsh_prg.runs.journal.class_names import folded
from adsh_prg.runs.journal.state import LabelState, PhotoRecord, numbers_by_name


class CurrentLabels:
    """Photos are known by their positions. It stays as it is when the journal grows."""

    def __init__(self, state: LabelState, photos: Photos) -> None:
        self.photos, self.revision = photos, state.revision
        self.classes = {number: x for number, x in state.classes.items() if x.exists}
        self.class_names = {number: state.name_of(number) for number in state.classes}
        self._last_names = {number: record.name for number, record in state.classes.items()}
        self.sampling = dataclasses.replace(state.sampling)
        self.numbers, self.further = photos.match(state.photos)  # of the photos' records
        self.records = {
            at: _joined(state.photos[number], [state.photos[x] for x in self.further.get(at, ())])
            for at, number in self.numbers.items()
        }
        matched = {*self.numbers.values(), *(x for each in self.further.values() for x in each)}
        self.unmatched: dict[int, PhotoRecord] = {
            number: x
            for number, x in state.photos.items()
            if x.is_decided and number not in matched
        }
        self.missed = [x for n, x in state.photos.items() if x.follows_picture and n not in matched]
        self._replaced = {
            at: record
            for record in self.unmatched.values()
            if (at := photos.at_path(record.path)) is not None
        }
        self.filed = filed_labels(photos, self.records, state.photos, self._replaced)
        self.given = self.filed.labels

        by_name = numbers_by_name(self.classes)
        texts = {
            *photos.given.values(),
            *self.given.values(),
            *photos.test.values(),
            *photos.named_classes,
        }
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
        self.labels = {at: self.renames.get(text, text) for at, text in self.given.items()}
        self.aside = set(photos.given_aside)
        self.reviewed: set[int] = set()  # those whose label a person has given or confirmed
        self.disputes: dict[int, list[str]] = {}  # what each of those who disagree has said
        for at, record in self.records.items():
            if record.is_decided and at not in photos.test:
                self._overrule(at, record)
        # Until someone has looked at such a changed photo, it stays out of training.
        self.was_aside = {at for at, record in self._replaced.items() if record.is_aside}
        self.was_aside -= self.reviewed | self.aside
        self.aside |= self.was_aside
        self.checks = {at for at, record in self.records.items() if record.is_check}
        self.checks = (self.checks | photos.given_checks.keys()) - photos.test.keys() - self.aside
        self.disputed_classes = {x.name: x.rivals for x in self.classes.values() if x.rivals}

    @functools.cached_property
    def waiting_checks(self) -> list[int]:
        """Those without a label. Their order is random, so that one may stop at any of them."""
        return sorted(self.checks - self.labels.keys(), key=self.place_in_order)

    def place_in_order(self, at: int) -> tuple[float, str]:
        """From 0 to 1, such that the first so many checks in this order are a sample too."""
        record = self.records.get(at, PhotoRecord(""))
        return record.number / (max(record.chance, self.sampling.cut) or 1), self.photos.pixels[at]

    @functools.cached_property
    def held_back(self) -> dict[int, str]:
        """By position, the labels that were given to another picture with that photo's path."""
        labels = {at: self.renames.get(text, text) for at, text in self.filed.withheld.items()}
        labels |= {at: self.label_in(record) for at, record in self._replaced.items()}
        is_settled = self.reviewed | (self.aside - self.was_aside)
        return {at: label for at, label in labels.items() if at not in is_settled}

    @functools.cached_property
    def class_numbers(self) -> dict[str, int]:
        """Of the classes that exist, by name."""
        return {record.name: number for number, record in self.classes.items()}

    @property
    def gone(self) -> list[str]:
        paths = (record.path for record in self.unmatched.values() if not record.is_held_back)
        return [path for path in paths if self.photos.at_path(path) is None]

    def is_untouched(self, at: int) -> bool:
        """Whether nobody has said anything of that photo here."""
        record = self.records.get(at)
        is_new = record is None or record.is_check or bool(record.suggested_for)
        is_taken = at in self.labels or at in self.aside or at in self.disputes
        return is_new and self.photos.is_readable[at] and not (is_taken or at in self.photos.test)

    def label_in(self, record: PhotoRecord) -> str:
        return "" if record.label is None else self.class_names.get(record.label, "")

    def decisions(self) -> Decisions:
        changed = {at for at, record in self.records.items() if record.is_decided}
        changed |= self.was_aside
        changed |= {at for at, _ in self.given.items() ^ self.photos.given.items()}
        # Until people agree on a class, its photos train under no name.
        undecided = {at for at, name in self.labels.items() if name in self.disputed_classes}
        corrections = {
            self.photos.paths[at]: Correction(
                "" if at in undecided else self.labels.get(at, ""), at in self.aside
            )
            for at in sorted(changed | undecided)
        }
        renames = {old: new for old, new in self.renames.items() if old != new}
        checks = {self.photos.paths[at]: self._check(at) for at in sorted(self.checks)}
        return Decisions(corrections, renames, self._descriptions(), checks, self.filed.moved)

    def _check(self, at: int) -> Check:
        record, cut = self.records.get(at, PhotoRecord("")), self.sampling.cut
        if record.number and cut:
            return Check(cut / max(cut, record.chance), record.number < cut)
        return Check(*record.brought) if record.brought else CHECK_KINDS[TOP_UP]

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
        return {name: words for name, words in found.items() if name not in self.disputed_classes}

    def _stances(self, at: int, record: PhotoRecord) -> list[str]:
        """In words. A label whose class someone else has deleted is a disagreement too."""
        found = set()
        for label, is_aside in [(record.label, record.is_aside), *record.rivals]:
            name = self.class_names.get(label)
            if is_aside:
                found.add("set aside")
            elif name == "" and record.stands_for in ("", self.given.get(at)):
                found |= {self._last_names[label], "its class is deleted"}
            else:
                found.add(name or "no label")
        return sorted(found)

    def _overrule(self, at: int, record: PhotoRecord) -> None:
        if len(stances := self._stances(at, record)) > 1:
            self.disputes[at] = stances
            self.labels.pop(at, None)
            self.aside.discard(at)
            return
        if record.is_aside:
            self.aside.add(at)
        else:
            self.aside.discard(at)
        is_outdated = record.stands_for and record.stands_for != self.given.get(at)
        if record.label is None or is_outdated:
            return
        if not record.stands_for:
            self.reviewed.add(at)
        self.labels.pop(at, None)
        if name := self.label_in(record):
            self.labels[at] = name


def _joined(record: PhotoRecord, others: list[PhotoRecord]) -> PhotoRecord:
    """One record for a picture that has several."""
    for other in others:
        if other.is_check and not record.is_check:
            record = record._replace(
                **{name: getattr(other, name) for name in PHOTO_PARTS["check"]}
            )
        if not other.is_decided or other.stands_for:
            continue
        if record.is_decided and not record.stands_for:
            rivals = [*record.rivals, [other.label, other.is_aside], *other.rivals]
            record = record._replace(rivals=rivals)
        else:
            record = record._replace(**other.decision)
    return record
