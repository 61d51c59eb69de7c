"""What folder names and label files say about each image. docs/data.md gives the rules."""

from collections.abc import Collection, Sequence
from pathlib import Path

from adsh_prg.data.folders import class_folders
from adsh_prg.data.folders.label_sources import Labelling, Source, label_sources, mention_unread
from adsh_prg.data.folders.listing import Listing
from adsh_prg.data.folders.problems import Problems, listed
from adsh_prg.data.folders.roles import Layout
from adsh_prg.data.folders.rows import Match, Matcher
from adsh_prg.data.labels.classes import Label
from adsh_prg.data.labels.columns import Columns, named
from adsh_prg.data.labels.corrections import (
    CHECK_KINDS,
    IS_CHECK,
    TOP_UP,
    Correction,
    holds_corrections,
    read_corrections,
)
from adsh_prg.data.labels.label_file import LabelFile, read_label_file
from adsh_prg.data.labels.odd_classes import means_no_label
from adsh_prg.data.labels.own_rows import Standing
from adsh_prg.data.parts import TEST, is_named_only_for, part_of
from adsh_prg.data.settings import EVERYTHING, flag
from adsh_prg.errors import UserError
from adsh_prg.progress import logger


class NoLabels(UserError):
    pass


def read_layout(listing: Listing, labelling: Labelling, problems: Problems) -> Layout:
    root, reader = listing.root, _Reader(listing, labelling, problems)
    # A run's review.csv means the same wherever it is given.
    correcting = [x for x in labelling.files if holds_corrections(x)]
    files = [file for file in labelling.files if file not in correcting]
    correcting += [labelling.corrections] if labelling.corrections else []
    sources = label_sources(listing, files, reader.folders.scored_folder)
    if not labelling.has_parts:
        sources = [Source(file) for file in files]
    mention_unread(listing, [*(source.file for source in sources), *correcting])

    with_labels = reader.read_files(sources)
    layout = reader.finish(has_files=bool(with_labels))
    for file in correcting:
        reader.correct(file)
    reader.check_settings()
    if not labelling.find_decisions:  # which may know where their pictures have gone
        layout.report_missing(problems, root)
    if not (layout.train or layout.conflicts or labelling.is_optional):
        problems.raise_any(root)
        if with_labels:
            what = f"{', '.join(map(str, with_labels))}: no row has a label to train on"
            reasons = sorted(set(layout.unused.values()))
            raise NoLabels(listed(f"{what}, and these are left out", reasons) if reasons else what)
        raise NoLabels(f"{root} has no class subfolders; give --config.data.labels=FILE.csv")
    return layout


def _class_folders(listing: Listing, classes: Collection[str]) -> class_folders.ClassFolders:
    """Each of a project's folders is read on its own."""
    root, names = listing.root, listing.names
    found = class_folders.read_class_folders(root, names[: listing.first_count], classes)
    known = {*classes, *(name for name, _ in found.train.values())}
    for prefix, span in listing.further.items():
        own = [names[at].removeprefix(f"{prefix}/") for at in span]
        other = class_folders.read_class_folders(root / prefix, own, known)
        names_here = {name for name, _ in other.train.values()}
        if known and names_here and known.isdisjoint(names_here):
            logger.warning(
                f"the subfolders of {prefix} are none of the classes, so its photos get no labels "
                "from them; if they are new classes, give a label file"
            )
            other.train, other.doubt = {}, None
        for kind in ("train", "test", "unused"):
            getattr(found, kind).update({span[at]: x for at, x in getattr(other, kind).items()})
        for kind in ("scored", "barred"):
            getattr(found, kind).update(span[at] for at in getattr(other, kind))
        found.has_pool |= other.has_pool or not other.train
        found.doubt = found.doubt or other.doubt
    return found


class _Reader:
    def __init__(self, listing: Listing, labelling: Labelling, problems: Problems) -> None:
        self._labelling, self._problems = labelling, problems
        classes = {*labelling.classes, *labelling.renames}
        self.folders = _class_folders(listing, classes)
        if not labelling.has_parts:
            self.folders = class_folders.ClassFolders()
        self._matcher = Matcher(listing, self.folders.unused, problems, labelling.settled_files)
        self._layout, self._conflicts = Layout(), dict[int, str]()
        self._splits: dict[int, str] = {}  # by position: the name of its part
        self._own_rows: dict[int, tuple[Label, Standing]] = {}  # from tables that we wrote
        self._group_names: dict[str, str] = {}
        self._headers: list[list[str]] = []
        self._label_columns: set[str] = set()  # of the tables for training
        self._training_list: Path | None = None  # a list of names alone
        self._labels_met: set[str] = set()  # before they are renamed

    def read_files(self, sources: Sequence[Source]) -> list[Path]:
        """Returns those that have a column of labels for training."""
        matches, with_labels, columns = [], [], self._labelling.columns
        for source in sources:
            table, part = self._read(source, columns), part_of(source.file.stem)
            has_split = bool(named(table.header, columns.split))
            if (
                not table.no_labels
                and not has_split
                and self._is_held_apart(source, table, sources)
            ):
                use = (
                    "the pool, without their labels"
                    if part == "pool"
                    else "held out, and never train"
                )
                train = f"to train on them, give {flag('meant', source.file.name)}"
                logger.warning(f"by its name, the rows of {source.file} are {use}; {train}")
                source = source._replace(split=source.file.stem, is_test=part != "pool")
            elif not table.no_labels and not source.is_test:
                with_labels.append(source.file)
                self._label_columns.update(table.label_columns)
            if not table.no_labels or has_split:
                matches += self._matcher.match(table.rows, source)
            elif len(table.header) == 1 and not source.is_optional and part:
                matches += self._matcher.match(table.rows, source._replace(split=source.file.stem))
                self._training_list = source.file if part == "train" else self._training_list
            elif source.is_optional:
                logger.warning(f"{table.no_labels}; until then it is not read")
            else:
                raise table.no_labels
        for match in self._matcher.of_one_folder(matches):
            self._take(match)
        return with_labels

    def finish(self, has_files: bool) -> Layout:
        """Adds what the subfolders say, and then splits."""
        layout, folders = self._layout, self.folders
        train, test = self._folder_labels(folders.train), self._folder_labels(folders.test)
        layout.missing = self._matcher.missing
        if self._are_classes(has_files, train):
            layout.has_class_folders = bool(train)
            for position, label in train.items():
                self._assign(layout.train, position, label)
        for position, (label, standing) in self._own_rows.items():
            if standing is Standing.EDITED or position not in layout.train:
                layout.train[position], layout.standings[position] = label, standing
                self._conflicts.pop(position, None)
        known = {label.text for label in layout.train.values()}
        # In test/images/, the inner folder is no class.
        if not has_files or not known.isdisjoint(label.text for label in test.values()):
            for position, label in test.items():
                self._assign(layout.test, position, label)
        for position in folders.barred - self._splits.keys():
            layout.train.pop(position, None)
        labeled = layout.train.keys() | layout.test.keys()
        layout.unused = {at: why for at, why in folders.unused.items() if at not in labeled}
        if self._splits and self._labelling.has_parts:
            self._split()
        for position, conflict in self._conflicts.items():
            layout.unlabel(position, conflict)
        return layout

    def correct(self, file: Path) -> None:
        """The paths in a run's review.csv are exact. Any other table is read as a label file."""
        if holds_corrections(file):
            found = self._matcher.match_exactly(read_corrections(file), file)
            renames = self._labelling.renames  # A person has chosen any other name here.
            self._labels_met.update(renames.keys() & {x.label for x in found.values()})
            corrections = {
                at: x._replace(label=renames.get(x.label, x.label)) for at, x in found.items()
            }
        else:
            is_plain = holds_corrections(file, ["path", "label"])
            table = self._read(Source(file), Columns() if is_plain else self._labelling.columns)
            if table.no_labels:
                raise table.no_labels
            matches = self._matcher.match(table.rows, Source(file), may_be_gone=True)
            found = {match.at: Correction(match.row.label) for match in matches}
            corrections = {at: x._replace(label=self._renamed(x.label)) for at, x in found.items()}
        if overruled := self._layout.correct(corrections, str(file)):
            logger.warning(f"{file} overrules {overruled:,} label(s) from elsewhere")

    def check_settings(self) -> None:
        """A field that applies to nothing is probably mistyped, or left from an earlier round."""
        labelling, columns = self._labelling, self._labelling.columns
        if columns.group and not self._layout.groups:
            raise UserError(
                f"data.group_column: no label file has values in a column {columns.group!r}"
            )
        wanted = [("where", column) for column in labelling.where or ()]
        if columns.split:  # A file that only splits may lack the labels.
            wanted += [("split_column", columns.split), ("label_column", columns.label)]
        for field, name in wanted:
            if name and not any(named(header, name) for header in self._headers):
                present = list(dict.fromkeys(x for header in self._headers for x in header))
                raise UserError(
                    f"data.{field}: no label file has a column {name!r} among {present}; "
                    f"to do without, give --config.data.{field}="
                )
        if unmet := [old for old in labelling.renames if old not in self._labels_met]:
            logger.warning(f"data.rename: no label file or subfolder has the class(es) {unmet}")

    def _split(self) -> None:
        layout, scored_folder = self._layout, self.folders.scored_folder
        column, names = self._labelling.columns.split, sorted(set(self._splits.values()))
        if not any(map(part_of, names)):
            raise UserError(
                f"data.split_column: none of {names[:10]} is train, test, validation or pool; say "
                f"what each is, as in {flag('rename', f'{column}:{names[0]}=train')}"
            )
        for at in sorted(layout.train.keys() & layout.test.keys()):
            places = f"{layout.train[at].place} and {layout.test[at].place}"
            self._problems.add("images in two parts", places)
        if self._training_list and (unlisted := layout.train.keys() - self._splits.keys()):
            logger.warning(
                f"{len(unlisted):,} image(s) that {self._training_list} lacks are unlabelled"
            )
            self._splits |= dict.fromkeys(unlisted, "pool")
        by_folder = dict.fromkeys(layout.test, scored_folder[-1] if scored_folder else "test")
        layout.split(by_folder | self._splits)

    def _is_held_apart(self, source: Source, table: LabelFile, sources: Sequence[Source]) -> bool:
        """For a file that is named for a test or the pool, and given beside one for training."""

        def is_for_training(each: Source) -> bool:
            return not each.is_test and part_of(each.file.stem) in ("", "train")

        name, part, meant = source.file.name, part_of(source.file.stem), self._labelling.meant
        is_given = not source.is_optional and not source.is_test and self._labelling.has_parts
        if not (is_given and part in ("pool", *TEST) and any(map(is_for_training, sources))):
            return False
        is_filled_in = {"guess", IS_CHECK}.intersection(table.header)  # after `suggest`
        if is_filled_in or name in meant or EVERYTHING in meant:
            return False
        if is_named_only_for(source.file.stem, part):
            return True
        detail = f"by its name, {source.file} may not be for training; if so, call it {part}.csv"
        self._problems.doubt(detail, name)
        return False

    def _read(self, source: Source, columns: Columns) -> LabelFile:
        def find(path: str) -> list[int]:
            return self._matcher.find(path, source)

        # A test table often has no labels, and then its other column is a size or a site.
        guessable = self._label_columns if source.is_test and source.split else None
        where = self._labelling.where
        table = read_label_file(source.file, columns, find, source.guesses, where, guessable)
        self._headers.append(table.header)
        for doubt in table.doubts:
            self._problems.doubt(doubt)
        is_split = self.folders.scored_folder or not self._labelling.has_parts
        for column in () if is_split else table.split_columns:
            self._problems.doubt(
                f"{source.file}: the column {column!r} names parts, and all of them would train; "
                f"to split the images by it, give {flag('split_column', column, is_list=False)}",
                column,
            )
        return table

    def _take(self, match: Match) -> None:
        at, row, source, _ = match
        layout, split = self._layout, source.split or row.split
        # Numbers and truth values name no part, unless data.rename has COLUMN:VALUE=PART.
        in_column = f"{self._labelling.columns.split}:{row.split}"
        if row.split is not None and in_column in self._labelling.renames:
            split = self._renamed(in_column)
        if split or (split is not None and row.label):
            first = self._splits.setdefault(at, split)
            if first != split and part_of(first) != part_of(split):
                detail = f"{row.place}: {row.path!r} is in {first!r} and in {split!r}"
                self._problems.add("images in two parts", detail)
        if label := self._renamed(row.label):
            is_scored = source.is_test or at in self.folders.scored
            found = Label(label, row.place, row.path)
            if row.standing is Standing.PLAIN or is_scored:
                self._assign(layout.test if is_scored else layout.train, at, found)
            elif row.standing is Standing.EDITED or at not in self._own_rows:
                self._own_rows[at] = found, row.standing
        if row.is_check:
            layout.checks[at] = CHECK_KINDS[TOP_UP]  # That table does not say how it was drawn.
        # The first spelling stands for all that differ only in case or spacing.
        group = self._group_names.setdefault(" ".join(row.group.casefold().split()), row.group)
        if group and layout.groups.setdefault(at, group) != group:
            self._problems.add("images in two groups", f"{row.place}: {row.path!r}")

    def _renamed(self, label: str) -> str:
        labelling, is_new = self._labelling, label not in self._labels_met
        self._labels_met.add(label)
        if label in labelling.renames:
            return labelling.renames[label]
        is_meant = label in labelling.meant or EVERYTHING in labelling.meant
        if is_meant or label in labelling.classes or not means_no_label(label):
            return label
        if is_new:
            keep = flag("meant", label)
            say = logger.warning if label.startswith("-") else logger.info  # as in −1 against +1
            say(f"{label!r} counts as no label; to make it a class, give {keep}")
        return ""

    def _folder_labels(self, folders: dict[int, tuple[str, str]]) -> dict[int, Label]:
        labels = {x: Label(self._renamed(x[0]), x[1]) for x in set(folders.values())}
        return {at: labels[folder] for at, folder in folders.items() if labels[folder].text}

    def _are_classes(self, has_files: bool, labels: dict[int, Label]) -> bool:
        folders, given = self.folders, self._layout.train
        from_folders = {label.text for label in labels.values()}
        if self._labelling.subfolders == "ignored":
            if from_folders and not has_files:
                logger.info(
                    f"The subfolders {', '.join(sorted(from_folders)[:10])} are no classes in this "
                    "run; --config.data.subfolders=classes would make them so."
                )
            return False
        unrelated = from_folders.isdisjoint(label.text for label in given.values())
        # Folders are no classes if the files give their images wholly different names.
        overruled = unrelated and not given.keys().isdisjoint(labels)
        if self._labelling.subfolders == "classes" and not overruled:
            return True
        has_pool = folders.has_pool or len(labels) < len(folders.train)  # through data.rename
        are_classes = not has_files or (has_pool and not overruled)
        if are_classes and folders.doubt:
            raise UserError(folders.doubt)
        # A file that only repeats some of the folders' labels can only mean that those count.
        only_repeats = all(at in labels and labels[at].text == x.text for at, x in given.items())
        all_agree = all(at in given and given[at].text == x.text for at, x in labels.items())
        names = ", ".join(sorted(from_folders)[:10])
        if are_classes and len(folders.repeated) > 1:
            self._doubt_subfolders(
                f"the classes would be {names}, although each holds "
                f"{', '.join(folders.repeated[:10])}; if those are the classes, give a label file "
                f"or merge the outer folders; to leave one out, give "
                f"{flag('exclude', folders.repeated[-1])}"
            )
        if has_files and from_folders and are_classes and unrelated:
            self._doubt_subfolders(f"the subfolders {names} are none of the label file's classes")
        elif not (are_classes or all_agree) and (has_pool or not unrelated):
            if only_repeats or overruled:
                logger.warning(f"only the label files give labels, and not the subfolders {names}")
            else:
                self._doubt_subfolders(f"the label files would replace the subfolders {names}")
        return are_classes

    def _doubt_subfolders(self, detail: str) -> None:
        count, ignore = (flag("subfolders", choice) for choice in ("classes", "ignored"))
        self._problems.doubt(f"{detail}\n    to make them classes, give {count} and else {ignore}")

    def _assign(self, labels: dict[int, Label], position: int, label: Label) -> None:
        first = labels.setdefault(position, label)
        if first.text != label.text:
            self._conflicts[position] = f"{first} and {label}"
