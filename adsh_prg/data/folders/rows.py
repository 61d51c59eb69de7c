"""Puts the rows of label files on a folder's images."""

import collections
import posixpath
from collections.abc import Container, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from adsh_prg.data.folders.label_sources import Source
from adsh_prg.data.folders.listing import Listing
from adsh_prg.data.folders.namesakes import Namesakes
from adsh_prg.data.folders.problems import Problems, listed
from adsh_prg.data.labels.corrections import Correction
from adsh_prg.data.labels.file_index import FileIndex
from adsh_prg.data.labels.label_file import LabelRow
from adsh_prg.data.text import clean
from adsh_prg.progress import logger

_AMBIGUOUS = "ambiguous names (data.exclude, or data.path_column=FOLDER/FILE, may settle them)"
_MOST_FOLDERS = 10  # in a message


class Match(NamedTuple):
    at: int  # the image's position
    row: LabelRow
    source: Source
    folder: str  # what its path has in place of the root, if anything


class Matcher:
    """The images in `held_apart` lie beside the training folder."""

    def __init__(
        self,
        listing: Listing,
        held_apart: Container[int],
        problems: Problems,
        settled: Sequence[Path],
    ) -> None:
        self._listing, self._held_apart, self._problems = listing, held_apart, problems
        self._namesakes, self._settled = Namesakes(listing) if listing.further else None, settled
        self.missing: list[LabelRow] = []  # rows that name no file
        self._names = [*listing.names, *listing.excluded]
        self._index = FileIndex(listing.root, self._names)
        self._other_files = FileIndex(listing.root, listing.others)

    def find(self, path: str, source: Source) -> list[int]:
        """Excluded images have the positions after the last of the others."""
        found = self._index.find(path, source.file)
        found = [at for at in found if not self._is_excluded(at)] or found[:1]
        # Parts often repeat each other's file names.
        return [at for at in found if (at in self._held_apart) == source.is_test] or found

    def match(
        self, rows: Sequence[LabelRow], source: Source, may_be_gone: bool = False
    ) -> list[Match]:
        matches, missing, no_images = [], [], []
        placed = {}
        if self._namesakes:
            placed = self._namesakes.placed(rows, source.file, source.file in self._settled)
        for row in rows:
            found = [placed[row.path]] if row.path in placed else self.find(row.path, source)
            if len(found) > 1:
                fitting = " and ".join(self._names[at] for at in found[:2])
                self._problems.add(_AMBIGUOUS, f"{row.place}: {row.path!r} fits {fitting}")
            elif found and not self._is_excluded(found[0]):
                folder = ""
                if found[0] < self._listing.first_count:
                    folder = self._index.outer_folder(row.path, source.file, found[0])
                matches.append(Match(found[0], row, source, folder))
            elif found or not (
                row.label or (row.path and (row.group or row.split or source.split))
            ):
                continue
            elif others := self._other_files.find(row.path, source.file):
                no_images.append(f"{row.place}: {self._listing.others[others[0]]}")
            else:
                missing.append(row)
        if no_images:
            logger.warning(
                listed("these rows are left out, since their files are no images", no_images)
            )
        if may_be_gone:
            _warn_of_gone(source.file, [row.path for row in missing])
        else:
            self.missing += missing
        return matches

    def match_exactly(self, rows: Mapping[str, Correction], file: Path) -> dict[int, Correction]:
        found = {path: self._index.find_exactly(path) for path in rows}
        _warn_of_gone(file, [path for path in rows if not found[path]])
        return {at: rows[path] for path in rows for at in found[path] if not self._is_excluded(at)}

    def of_one_folder(self, matches: list[Match]) -> list[Match]:
        """Where rows name several folders, some may mean other photos of the same names."""
        by_folder = collections.defaultdict(list)
        for match in matches:
            if match.folder:
                by_folder[match.folder].append(match.row)
        if len(by_folder) < 2:
            return matches
        root = self._listing.root
        own_names = {clean(path.name).casefold() for path in (root.absolute(), root.resolve())}
        own = {x for x in by_folder if posixpath.basename(x).casefold() in own_names}
        own |= {root.absolute().as_posix()} & by_folder.keys()
        others = by_folder.keys() - own if own else set()

        def described(folders: Container[str]) -> list[str]:
            each = ((x, rows) for x, rows in by_folder.items() if x in folders)
            return [f"{x}: {len(rows):,} row(s), from {rows[0].place}" for x, rows in each]

        if others:
            heading = f"these rows are left out, since they name another folder than {root}"
            logger.warning(listed(heading, described(others)))
        if len(kept := by_folder.keys() - others) > 1:
            self._problems.doubt(
                f"rows name several folders, and all would be taken for {root}: "
                f"{'; '.join(described(kept)[:_MOST_FOLDERS])}. If some mean other photos, keep "
                "the right ones with --config.data.where='COLUMN=*FOLDER*'",
                "folders",
            )
        return [match for match in matches if match.folder not in others]

    def _is_excluded(self, at: int) -> bool:
        return at >= len(self._listing.names)


def _warn_of_gone(file: Path, paths: Sequence[str]) -> None:
    if paths:
        logger.warning(listed(f"{file} names images that are gone, and these are unused", paths))
