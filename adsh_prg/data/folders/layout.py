"""What folder names and label files say about each image. docs/data.md gives the rules."""

import dataclasses
import posixpath
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from adsh_prg.data.folders import class_folders, first_rules
from adsh_prg.data.folders.listing import Listing
from adsh_prg.data.folders.problems import Problems, listed
from adsh_prg.data.folders.survey import Overrule
from adsh_prg.data.labels.classes import Label
from adsh_prg.data.labels.columns import Columns, NoLabelColumn
from adsh_prg.data.labels.corrections import Correction, holds_corrections, read_corrections
from adsh_prg.data.labels.file_index import FileIndex
from adsh_prg.data.labels.label_file import read_label_file
from adsh_prg.errors import UserError
from adsh_prg.progress import logger

_PUBLISHED = ("metadata.csv", "_classes.csv")  # Hugging Face's and Roboflow's, beside their images


class NoLabels(UserError):
    pass


class Labelling(NamedTuple):
    """Where a folder's labels come from, besides its subfolders."""

    files: Sequence[Path]
    columns: Columns
    corrections: Path | None
    rules: int
    is_optional: bool  # whether fewer than two classes will do
    overrule: Overrule | None = None  # has the last word
    classes: Mapping[str, str] = {}  # those that were named in advance, with their descriptions
    names_count: bool = False  # whether a class can be learnt from its name alone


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

    def unlabel(self, position: int, conflict: str) -> None:
        self.conflicts[position] = f"conflicting labels: {conflict}"
        self.train.pop(position, None)
        if self.test.pop(position, None):
            self.unused[position] = "test images without a label"

    def correct(self, corrections: Mapping[int, Correction], origin: str) -> None:
        overruled = 0
        for at, (label, set_aside) in corrections.items():
            if at in self.test or at in self.unused:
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
        if overruled:
            logger.warning(f"{origin} overrules {overruled:,} label(s) from elsewhere")

    def rename(self, renames: Mapping[str, str]) -> None:
        for labels in (self.train, self.test):
            for at, label in labels.items():
                labels[at] = label._replace(text=renames.get(label.text, label.text))


def read_layout(listing: Listing, labelling: Labelling, problems: Problems) -> Layout:
    files, columns, corrections, rules, is_optional, *_ = labelling
    # A run's review.csv means the same wherever it is given.
    correcting = [file for file in files if rules > 2 and holds_corrections(file)]
    files = [file for file in files if file not in correcting]
    root, reader = listing.root, _Reader(listing, columns, rules, problems)
    has_train_csv = (root / "train.csv").is_file()
    own = [root / "train.csv"] if has_train_csv else []
    published = [name for name in listing.documents if posixpath.basename(name) in _PUBLISHED]
    published = published if rules > 1 else []
    for_test = [name for name in published if reader.is_scored(posixpath.dirname(name))]
    own += [root / name for name in published if name not in for_test]

    for file in {*map(Path.resolve, own)} - {*map(Path.resolve, files)} if files else ():
        logger.warning(f"{file} is not read; add it to data.labels if it should be")
    has_files = False
    for file in files or own:
        has_files |= reader.read_file(file, is_optional=not files and file.name in _PUBLISHED)
    test_files = [root / "test.csv"] if has_train_csv and (root / "test.csv").is_file() else []
    for file in [*test_files, *(root / name for name in for_test)]:
        reader.read_file(file, is_test=True, is_optional=True)
    layout = reader.finish(has_files)
    for file in filter(None, [*correcting, corrections]):
        reader.correct(file)
    if columns.group and not layout.groups:
        raise UserError(
            f"data.group_column: no label file has values in a column {columns.group!r}"
        )
    if not (layout.train or layout.conflicts or is_optional):
        problems.raise_any(root)
        if has_files:
            raise NoLabels(f"{', '.join(map(str, files or own))}: no row has a label")
        raise NoLabels(f"{root} has no class subfolders; give --config.data.labels=FILE.csv")
    return layout


class _Reader:
    def __init__(self, listing: Listing, columns: Columns, rules: int, problems: Problems) -> None:
        self._root, self._names, self._columns = listing.root, listing.names, columns
        self._index, self._problems = FileIndex(self._root, self._names), problems
        self._rules = rules
        rule_book = class_folders if rules > 1 else first_rules
        self._folders = rule_book.read_class_folders(self._root, self._names)
        self._layout, self._conflicts = Layout(), dict[int, str]()
        self._group_names: dict[str, str] = {}

    def is_scored(self, folder: str) -> bool:
        top = folder.partition("/")[0]
        return any(self._names[at].startswith(f"{top}/") for at in self._folders.scored)

    def read_file(self, file: Path, is_test: bool = False, is_optional: bool = False) -> bool:
        """Whether it has a label column."""
        layout, folders = self._layout, self._folders
        # A file that nobody named may hold captions or sizes, so its columns must be named.
        guesses = not is_optional or (self._rules > 1 and file.name != "metadata.csv")
        try:
            rows = read_label_file(
                file, self._columns, lambda path: self._index.find(path, file), guesses
            )
        except NoLabelColumn as error:
            if not is_optional:
                raise
            logger.warning(f"{error}; until then it is not read")
            return False
        for row in rows:
            found = self._index.find(row.path, file)
            # Parts often repeat each other's file names.
            found = [at for at in found if (at in folders.unused) == is_test] or found
            if len(found) > 1:
                fitting = " and ".join(self._names[position] for position in found[:2])
                self._problems.add("ambiguous names", f"{row.place}: {row.path!r} fits {fitting}")
            elif found:
                (at,) = found
                if row.label:
                    part = layout.test if is_test or at in folders.scored else layout.train
                    self._assign(part, at, Label(row.label, row.place))
                # The first spelling stands for all that differ only in case or spacing.
                spelling = " ".join(row.group.casefold().split())
                group = self._group_names.setdefault(spelling, row.group)
                if group and layout.groups.setdefault(at, group) != group:
                    self._problems.add("images in two groups", f"{row.place}: {row.path!r}")
            elif row.label or (row.group and row.path):
                self._problems.add(f"missing from {self._root}", f"{row.place}: {row.path!r}")
        return True

    def finish(self, has_files: bool) -> Layout:
        """Adds what the subfolders say."""
        layout, folders = self._layout, self._folders
        from_files = {label.text for label in layout.train.values()}
        if self._are_classes(has_files, from_files):
            for position, label in folders.train.items():
                self._assign(layout.train, position, Label(*label))
        known = {label.text for label in layout.train.values()}
        # In test/images/, the inner folder is no class.
        if not has_files or not known.isdisjoint(text for text, _ in folders.test.values()):
            for position, label in folders.test.items():
                self._assign(layout.test, position, Label(*label))
        for position in folders.barred:
            layout.train.pop(position, None)
        labeled = layout.train.keys() | layout.test.keys()
        layout.unused = {at: why for at, why in folders.unused.items() if at not in labeled}
        for position, conflict in self._conflicts.items():
            layout.unlabel(position, conflict)
        return layout

    def correct(self, file: Path) -> None:
        corrections, gone = {}, []
        for path, correction in read_corrections(file).items():
            found = self._index.find_exactly(path)
            corrections.update(dict.fromkeys(found, correction))
            if not found:
                gone.append(path)
        self._layout.correct(corrections, str(file))
        if gone:
            logger.warning(listed(f"{file} names images that are gone, and these are unused", gone))

    def _are_classes(self, has_files: bool, from_files: set[str]) -> bool:
        folders = self._folders
        from_folders = {text for text, _ in folders.train.values()}
        unrelated = from_files.isdisjoint(from_folders)
        # Folders are no classes if the files give their images wholly different names.
        overruled = unrelated and not self._layout.train.keys().isdisjoint(folders.train)
        are_classes = not has_files or (folders.has_pool and not overruled)
        if are_classes and folders.doubt:
            raise UserError(folders.doubt)
        names = ", ".join(sorted(from_folders)[:10])
        if are_classes and len(folders.repeated) > 1:
            logger.warning(
                f"the classes are {names}, although each holds {', '.join(folders.repeated[:10])}; "
                "if those are the classes, give a label file or merge the outer folders"
            )
        if has_files and from_folders and are_classes and unrelated:
            logger.warning(f"the subfolders {names} count as classes, beside the label file's")
        elif not are_classes and from_folders and (folders.has_pool or not unrelated):
            logger.warning(
                f"only the label files give labels; the subfolders {names} do not count as classes"
            )
        return are_classes

    def _assign(self, labels: dict[int, Label], position: int, label: Label) -> None:
        first = labels.setdefault(position, label)
        if first.text != label.text:
            self._conflicts[position] = f"{first} and {label}"
