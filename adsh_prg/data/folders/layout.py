"""What folder names and label files say about each image. docs/data.md gives the rules."""

import dataclasses
import re
from collections.abc import Sequence
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

from adsh_prg.data.folders.class_folders import read_class_folders
from adsh_prg.data.folders.problems import Problems
from adsh_prg.data.labels.file_index import FileIndex
from adsh_prg.data.labels.label_file import NoLabelColumn, read_label_file
from adsh_prg.errors import UserError
from adsh_prg.progress import logger

_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]*)?")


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
    if has_train_csv and (root / "train.csv").resolve() not in map(Path.resolve, files):
        logger.warning(f"{root / 'train.csv'} is not read; add it to data.labels if it should be")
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
                group = " ".join(row.group.casefold().split())
                if group and self.layout.groups.setdefault(found[0], group) != group:
                    self._problems.add("images in two groups", f"{row.place}: {row.path!r}")
            elif row.label or (row.group and row.path):
                self._problems.add(f"missing from {self._root}", f"{row.place}: {row.path!r}")

    def read_folders(self, has_files: bool) -> None:
        folders = read_class_folders(self._root, self._names)
        self.layout.unused = folders.unused
        labeled = self.layout.train
        from_files = {label.text for label in labeled.values()}
        from_folders = {text for text, _ in folders.train.values()}
        unrelated = from_files.isdisjoint(from_folders)
        # Folders are no classes if the files give their images wholly different names.
        overruled = unrelated and not labeled.keys().isdisjoint(folders.train)
        are_classes = not has_files or (folders.has_pool and not overruled)
        if are_classes and folders.doubt:
            raise UserError(folders.doubt)
        names = ", ".join(sorted(from_folders)[:10])
        if has_files and from_folders and are_classes and unrelated:
            logger.warning(f"the subfolders {names} count as classes, beside the label file's")
        elif not are_classes and from_folders and (folders.has_pool or not unrelated):
            logger.warning(
                f"only the label files give labels; the subfolders {names} do not count as classes"
            )
        for position, label in folders.train.items() if are_classes else ():
            self._assign(labeled, position, Label(*label))
        for position, label in folders.test.items():
            self._assign(self.layout.test, position, Label(*label))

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
    numbers: dict[Decimal, Label] = {}
    for text, label in sorted((test | train).items()):
        first = spellings.setdefault(" ".join(text.casefold().split()), label)
        both = f"{first.text!r} ({first.place}) and {text!r} ({label.place})"
        if first != label:
            problems.add("labels that differ only in case or spacing", both)
        elif text not in train:
            problems.add("test classes without a training label", f"{text!r} ({label.place})")
        elif _NUMBER.fullmatch(text) and numbers.setdefault(Decimal(text), label) != label:
            logger.warning(
                f"{numbers[Decimal(text)].text!r} and {text!r} ({label.place}) count as two "
                "classes; a spreadsheet may have rewritten one of them"
            )
