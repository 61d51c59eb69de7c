"""What each image of a folder is for: to train with a label, to be scored, or nothing."""

import dataclasses
from collections.abc import Container, Mapping
from pathlib import Path

from adsh_prg.data.dataset import Check
from adsh_prg.data.folders.class_folders import WITHOUT_TEST_LABEL
from adsh_prg.data.folders.problems import Problems
from adsh_prg.data.labels.classes import Label
from adsh_prg.data.labels.corrections import CHECK_KINDS, Correction
from adsh_prg.data.labels.label_file import LabelRow
from adsh_prg.data.labels.own_rows import Standing
from adsh_prg.data.parts import SCORED, part_of


@dataclasses.dataclass
class Layout:
    """Keyed by position in the list of images. An image in none of these is unlabelled."""

    train: dict[int, Label] = dataclasses.field(default_factory=dict)
    test: dict[int, Label] = dataclasses.field(default_factory=dict)
    groups: dict[int, str] = dataclasses.field(default_factory=dict)
    unused: dict[int, str] = dataclasses.field(default_factory=dict)  # with the reason
    conflicts: dict[int, str] = dataclasses.field(default_factory=dict)  # These lost their labels.
    set_aside: dict[int, str] = dataclasses.field(default_factory=dict)  # with any label
    corrected: set[int] = dataclasses.field(default_factory=set)
    checks: dict[int, Check] = dataclasses.field(default_factory=dict)  # as tables mark them
    missing: list[LabelRow] = dataclasses.field(default_factory=list)  # rows that name no file
    standings: dict[int, Standing] = dataclasses.field(default_factory=dict)  # of our own rows
    has_class_folders: bool = False

    def report_missing(self, problems: Problems, root: Path, moved: Container[str] = ()) -> None:
        """Rows with a path in `moved` are in order, since their pictures were found elsewhere."""
        for row in self.missing:
            if row.path not in moved:
                problems.add(f"missing from {root}", f"{row.place}: {row.path!r}")
        self.missing = []

    def split(self, splits: Mapping[int, str]) -> None:
        """Puts each of these images into the part that is named for it, whatever its folder."""
        parts = {name: part_of(name) for name in set(splits.values())}
        labels = self.train | self.test
        with_labels = {parts[name] for at, name in splits.items() if at in labels}
        scored = next((part for part in SCORED if part in with_labels), None)
        for at, name in splits.items():
            for earlier in (self.train, self.test, self.unused):
                earlier.pop(at, None)
            part = parts[name]
            if part == "train" and at in labels:
                self.train[at] = labels[at]
            elif part == scored and at in labels:
                self.test[at] = labels[at]
            elif part in SCORED and scored not in (part, None):
                self.unused[at] = f"{name!r} is held out, and the {scored} part is scored instead"
            elif part in SCORED:
                self.unused[at] = WITHOUT_TEST_LABEL
            elif not part:
                self.unused[at] = f"the split {name!r} is none of train, test, validation and pool"

    def unlabel(self, position: int, conflict: str) -> None:
        self.conflicts[position] = f"conflicting labels: {conflict}"
        self.train.pop(position, None)
        if self.test.pop(position, None):
            self.unused[position] = WITHOUT_TEST_LABEL

    def correct(self, corrections: Mapping[int, Correction], origin: str) -> int:
        """Returns how many labels it has overruled."""
        overruled = 0
        for at, (label, set_aside, check) in corrections.items():
            if at in self.test or at in self.unused:
                continue
            if check:
                self.checks[at] = CHECK_KINDS[check]
                if not (label or set_aside):  # It waits for its label, or another file has that.
                    continue
            self.conflicts.pop(at, None)
            self.set_aside.pop(at, None)
            self.corrected.add(at)
            if at in self.train and self.train.pop(at).text != label:
                overruled += 1
            if set_aside:
                self.set_aside[at] = label
            elif label:
                self.train[at] = Label(label, origin)
        return overruled

    def rename(self, renames: Mapping[str, str]) -> None:
        for labels in (self.train, self.test):
            for at, label in labels.items():
                labels[at] = label._replace(text=renames.get(label.text, label.text))
