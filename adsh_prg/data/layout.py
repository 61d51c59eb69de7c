"""What folder names and label files say about each image. docs/data.md gives the rules."""

import collections
import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from adsh_prg.data.file_index import FileIndex
from adsh_prg.data.label_file import NoLabelColumn, clean, read_label_file
from adsh_prg.data.problems import Problems
from adsh_prg.errors import UserError
from adsh_prg.progress import logger

_POOL_FOLDERS = {"unlabeled", "unlabelled"}
_SCORED_FOLDERS = ("test", "val", "valid", "validation")


class Label(NamedTuple):
    text: str
    place: str  # where it was read, for messages


@dataclasses.dataclass
class Layout:
    """Keyed by position in the list of images. An image in none of these is unlabelled."""

    train: dict[int, Label] = dataclasses.field(default_factory=dict)
    test: dict[int, Label] = dataclasses.field(default_factory=dict)
    groups: dict[int, str] = dataclasses.field(default_factory=dict)
    unused: set[int] = dataclasses.field(default_factory=set)


def read_layout(
    root: Path, names: Sequence[str], files: Sequence[Path], group_column: str, problems: Problems
) -> Layout:
    reader = _Reader(root, names, group_column, problems)
    has_train_csv = (root / "train.csv").is_file()
    files = files or [root / "train.csv"] * has_train_csv
    for file in files:
        reader.read_file(file, reader.layout.train)
    if has_train_csv and (root / "test.csv").is_file():
        try:
            reader.read_file(root / "test.csv", reader.layout.test)
        except NoLabelColumn as error:
            logger.warning(f"{error}, or its images stay in the pool")
    reader.read_folders(has_files=bool(files))
    if group_column and not reader.layout.groups:
        raise UserError(f"data.group_column: no label file has values in a column {group_column!r}")
    if not files and not reader.layout.train:
        raise UserError(f"{root} has no class subfolders; give --config.data.labels=FILE.csv")
    _check_classes(reader.layout, problems)
    return reader.layout


class _Reader:
    def __init__(
        self, root: Path, names: Sequence[str], group_column: str, problems: Problems
    ) -> None:
        self._root, self._names, self._group_column = root, names, group_column
        self._index, self._problems = FileIndex(root, names), problems
        self.layout = Layout()

    def read_file(self, file: Path, labels: dict[int, Label]) -> None:
        for row in read_label_file(file, self._group_column):
            found = self._index.find(row.path, file)
            if len(found) > 1:
                fitting = " and ".join(self._names[position] for position in found[:2])
                self._problems.add("ambiguous names", f"{row.place}: {row.path!r} fits {fitting}")
            elif found:
                if row.label:
                    self._assign(labels, found[0], Label(row.label, row.place))
                if row.group and self.layout.groups.setdefault(found[0], row.group) != row.group:
                    self._problems.add("images in two groups", f"{row.place}: {row.path!r}")
            elif row.label:
                self._problems.add(f"missing from {self._root}", f"{row.place}: {row.path!r}")

    def read_folders(self, has_files: bool) -> None:
        by_folder = collections.defaultdict(list)
        for position, name in enumerate(self._names):
            by_folder[tuple(name.split("/")[:-1][:2])].append(position)
        tops = {folder[0].casefold() for folder in by_folder if folder}
        nested = {folder[0].casefold() for folder in by_folder if len(folder) == 2}
        scored = next((top for top in _SCORED_FOLDERS if top in nested), None)
        # A class may be called "train", so that name alone does not make a training folder.
        has_parts = "train" in nested or ("train" in tops and scored is not None)
        has_pool = any(part.casefold() in _POOL_FOLDERS for folder in by_folder for part in folder)
        from_files = {label.text for label in self.layout.train.values()}
        folders_are_classes = not has_files or has_pool
        if folders_are_classes and has_files and self._files_disagree_wholly(by_folder, from_files):
            folders_are_classes = False

        for folder, positions in by_folder.items():
            top = folder[0].casefold() if folder else ""
            labels, class_folder = self.layout.train, folder[:1]
            if has_parts:
                class_folder = folder[1:] if top in ("train", scored) else ()
                if top == scored:
                    labels = self.layout.test
                elif top in _SCORED_FOLDERS and top in nested:
                    self.layout.unused.update(positions)
            if not class_folder or class_folder[0].casefold() in _POOL_FOLDERS:
                continue
            if folders_are_classes or labels is self.layout.test:
                place = self._root.joinpath(*folder[: 1 + has_parts])
                for position in positions:
                    self._assign(labels, position, Label(clean(class_folder[0]), f"folder {place}"))
        if self.layout.unused:
            logger.warning(
                f"{self._root}: {scored}/ is scored, and {len(self.layout.unused):,} images in "
                "other validation folders are left out"
            )

    def _files_disagree_wholly(
        self, by_folder: dict[tuple[str, ...], list[int]], classes: set[str]
    ) -> bool:
        """As with `labeled/` beside `unlabeled/`, where the label file holds the classes."""
        outside_pool = [
            (folder, positions)
            for folder, positions in by_folder.items()
            if folder and _POOL_FOLDERS.isdisjoint(map(str.casefold, folder))
        ]
        named = any(at in self.layout.train for _, positions in outside_pool for at in positions)
        return named and all(classes.isdisjoint(map(clean, folder)) for folder, _ in outside_pool)

    def _assign(self, labels: dict[int, Label], position: int, label: Label) -> None:
        first = labels.setdefault(position, label)
        if first.text != label.text:
            self._problems.add(
                "conflicting labels",
                f"{self._names[position]} is {first.text!r} in {first.place} "
                f"and {label.text!r} in {label.place}",
            )


def _check_classes(layout: Layout, problems: Problems) -> None:
    train, test = (
        {label.text: label for label in reversed(part.values())}
        for part in (layout.train, layout.test)
    )
    if len(train) < 2:
        found = "".join(f"only {label.text!r} ({label.place})" for label in train.values())
        problems.add("too few classes", f"training needs 2 classes, and has {found or 'no label'}")
    spellings: dict[str, Label] = {}
    numbers: dict[str, Label] = {}
    for text, label in sorted((test | train).items()):
        first = spellings.setdefault(" ".join(text.casefold().split()), label)
        both = f"{first.text!r} ({first.place}) and {text!r} ({label.place})"
        if first != label:
            problems.add("labels that differ only in case or spacing", both)
        elif text not in train:
            problems.add("test classes without a training label", f"{text!r} ({label.place})")
        elif text.isdecimal() and numbers.setdefault(text.lstrip("0"), label) != label:
            logger.warning(
                f"{numbers[text.lstrip('0')].text!r} and {text!r} ({label.place}) count as two "
                "classes; a spreadsheet may have dropped leading zeros"
            )
