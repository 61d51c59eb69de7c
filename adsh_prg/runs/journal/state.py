"""The photos and classes as a journal has them, and each entry's effect on those.

Numbers and revisions count in the order in which this process has read the entries. They mean
nothing in another copy of the project, and `ledger.py` translates them for the file.
"""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from adsh_prg.runs.journal.class_names import folded

NO_LABEL = -1  # takes away what a label file gives
# Actions that the product takes by itself, and that nobody can undo.
FOUND_CLASSES, FOLLOWED_PHOTOS, DREW_CHECKS = "found classes", "followed photos", "drew checks"
SUGGESTED, PASSED_OVER_DAMAGE = "suggested", "passed over damage"
AUTOMATIC = (FOUND_CLASSES, FOLLOWED_PHOTOS, DREW_CHECKS, SUGGESTED, PASSED_OVER_DAMAGE)
LABELLED, EDITED_TABLE, UNDONE, REDONE = "label", "edited table", "undo", "redo"


class ClassRecord(NamedTuple):
    name: str
    key: int | None = None  # the number key in the page
    former_names: tuple[str, ...] = ()  # Label files and older models may still use them.
    merged_into: int | None = None
    is_deleted: bool = False
    rivals: tuple[str, ...] = ()  # In words, what people who disagree have each made of it.

    @property
    def folded_names(self) -> set[str]:
        return {folded(name) for name in (self.name, *self.former_names)}

    @property
    def exists(self) -> bool:
        return self.merged_into is None and not self.is_deleted


class PhotoRecord(NamedTuple):
    path: str
    file: str = ""  # a digest of the file; empty until a photo of that path has been seen
    pixels: str = ""  # a digest of the picture, which outlives a change of its metadata
    is_held_back: bool = False  # Its path now holds another picture.
    label: int | None = None  # a class's number, NO_LABEL, or None to leave it to the label files
    is_aside: bool = False
    is_confirmed: bool = False
    # Where only a change of its class gave the label: what the label file said, which still counts.
    stands_for: str = ""
    copies: Sequence[str] = ()  # the paths of identical pictures, to which it has not moved
    notes: Mapping[str, str] = {}  # the user's own columns in review.csv
    # The label and `is_aside` of others, who decided otherwise without knowing of each other.
    rivals: Sequence[Sequence[Any]] = ()
    row: Sequence[str] = ()  # the path and the label of a label file's row that meant this picture
    is_check: bool = False
    number: float = 0.0  # the random number by which it joined the sample, or 0
    chance: float = 0.0  # that of being drawn, where a top-up has raised it
    brought: Sequence[Any] = ()  # the fields of a `Check` that was drawn outside this sample
    suggested_for: str = ""  # identifies the model that last asked for its label

    @property
    def decision(self) -> dict[str, Any]:
        names = "label", "is_aside", "is_confirmed", "stands_for", "rivals"
        return {name: getattr(self, name) for name in names}

    @property
    def is_decided(self) -> bool:
        return self.label is not None or self.is_aside or bool(self.rivals)

    @property
    def follows_picture(self) -> bool:
        return self.is_decided or self.is_check or bool(self.row or self.number)


@dataclasses.dataclass
class Entry:
    action: str
    description: str = ""
    revision: int = 0  # counts the entries from 1
    time: str = ""
    classes: dict[int, ClassRecord] = dataclasses.field(default_factory=dict)
    photos: dict[int, PhotoRecord] = dataclasses.field(default_factory=dict)
    undoes: int | None = None
    edit: dict[str, Any] | None = None  # how a saved review.csv differed from its revision
    sample: dict[str, Any] | None = None  # what it adds to the `Sampling`
    damage: list[str] = dataclasses.field(default_factory=list)  # digests of unreadable lines
    is_hearsay: bool = False  # Its decisions stand beside those that there are, and replace none.
    mark: str = ""  # identifies the set of entries up to this one, in any copy


@dataclasses.dataclass
class Sampling:
    """Each photo has a fixed random number, and those below the `cut` judge the model."""

    cut: float = 0.0
    seed: int | None = None  # of the numbers
    # Pictures that a draw outside this sample did not take, with the share that it took.
    passed_over: dict[str, float] = dataclasses.field(default_factory=dict)

    def add(self, cut: float, seed: int, passed_over: Sequence[str] = ()) -> None:
        self.cut = max(self.cut, cut)
        self.seed = seed if self.seed is None else min(self.seed, seed)
        for picture in passed_over:
            self.passed_over[picture] = max(cut, self.passed_over.get(picture, 0))


class LabelState:
    def __init__(self) -> None:
        self.entries: list[Entry] = []
        self.classes: dict[int, ClassRecord] = {}
        self.found_classes: set[int] = set()  # those that files named, and nobody added
        self.photos: dict[int, PhotoRecord] = {}
        self.own_columns: list[str] = []  # of review.csv
        self.sampling = Sampling()
        self.class_keys: list[str] = []  # by number: what every copy knows each class by
        self.revisions: dict[str, int] = {}  # by mark

    @property
    def revision(self) -> int:
        return len(self.entries)

    def apply(self, entry: Entry) -> None:
        self.entries.append(entry)
        if entry.action == FOUND_CLASSES:
            self.found_classes |= entry.classes.keys() - self.classes.keys()
        self.classes.update(entry.classes)
        self.photos.update(entry.photos)
        if entry.edit:
            self.own_columns = entry.edit["columns"]
        if entry.sample:
            self.sampling.add(**entry.sample)
        self.revisions[entry.mark] = self.revision

    @property
    def mark(self) -> str:
        return self.entries[-1].mark if self.entries else ""

    def as_of(self, revision: int) -> "LabelState":
        earlier = LabelState()
        for entry in self.entries[:revision]:
            earlier.apply(entry)
        return earlier

    def successor(self, number: int | None) -> int | None:
        """The class that this one is a part of by now, or None if it is deleted."""
        while number in self.classes and self.classes[number].merged_into is not None:
            number = self.classes[number].merged_into
        return number if number in self.classes and self.classes[number].exists else None

    def name_of(self, number: int | None) -> str:
        """What that class is called by now, or nothing."""
        successor = self.successor(number)
        return "" if successor is None else self.classes[successor].name


def numbers_by_name(classes: Mapping[int, ClassRecord]) -> dict[str, int]:
    """Of the classes that exist, by `folded` name. A present name goes before a former one."""
    existing = {number: record for number, record in classes.items() if record.exists}
    former = {folded(x): number for number, record in existing.items() for x in record.former_names}
    return former | {folded(record.name): number for number, record in existing.items()}
