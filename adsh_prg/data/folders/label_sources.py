"""Which tables give a folder's labels, and which are passed over."""

import collections
import posixpath
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from adsh_prg.data.folders.listing import Listing
from adsh_prg.data.folders.problems import listed
from adsh_prg.data.folders.survey import FindDecisions, Survey
from adsh_prg.data.folders.wrappers import Folder
from adsh_prg.data.labels.columns import Columns
from adsh_prg.data.labels.tables import TABLE_SUFFIXES
from adsh_prg.data.parts import SCORED, is_only, part_of
from adsh_prg.data.settings import Conditions
from adsh_prg.progress import logger

# Hugging Face's and Roboflow's, beside their images.
_PUBLISHED = ("metadata.csv", "_classes.csv", "metadata.jsonl")
_TRAINING_TABLES = ("train.csv", "train.tsv", "train.jsonl")
_MOST_OF_A_KIND, _MOST_MENTIONED = 5, 10


class Labelling(NamedTuple):
    """Where a folder's labels come from, besides its subfolders, and what the user has settled."""

    files: Sequence[Path]
    columns: Columns
    corrections: Path | None
    is_optional: bool  # whether fewer than two classes will do
    find_decisions: FindDecisions | None = None  # has the last word
    classes: Mapping[str, str] = {}  # those that were named in advance, with their descriptions
    names_count: bool = False  # whether a class can be learnt from its name alone
    where: Conditions | None = None
    renames: Mapping[str, str] = {}
    exclude: Sequence[str] = ()
    meant: Sequence[str] = ()
    further: Sequence[str] = ()  # folders of photos beside the first
    subfolders: str = "auto"  # or "classes", or "ignored"
    observe: Callable[[Survey], object] | None = None  # is shown the photos, once all is in order
    settled_files: Sequence[Path] = ()  # those that an earlier round has read
    has_parts: bool = True  # If not, the `files` give all labels, and none is held out.


class Source(NamedTuple):
    file: Path
    is_optional: bool = False  # whether it may lack labels
    guesses: bool = True  # whether a column may give labels although its name does not say so
    is_test: bool = False
    split: str | None = None  # of all its rows


def label_sources(listing: Listing, files: Sequence[Path], scored_folder: Folder) -> list[Source]:
    """The user's `files`, or else the folder's own, and the folder's tables of held-out images."""
    root = listing.root
    own, held_out = _part_tables(listing)
    for name in listing.documents:
        if posixpath.basename(name) in _PUBLISHED:
            # A file that nobody named may hold captions or sizes, so its columns must be named.
            guesses = not posixpath.basename(name).startswith("metadata")
            is_test = bool(scored_folder) and name.startswith("/".join([*scored_folder, ""]))
            (held_out if is_test else own).append(Source(root / name, True, guesses, is_test))
    given = {file.resolve() for file in files}
    held_out = [x for x in held_out if x.split is None or x.file.resolve() not in given]
    return [*([Source(file) for file in files] or own), *held_out]


def _part_tables(listing: Listing) -> tuple[list[Source], list[Source]]:
    """train.csv, and those such as test.csv beside it."""
    root, documents = listing.root, {name.casefold(): name for name in listing.documents}
    # The names are sorted, so all images are in the folder that the first and the last are in.
    common = PurePosixPath(
        posixpath.commonpath([listing.names[0], listing.names[listing.first_count - 1]])
    )
    places = [*reversed(common.parents), common]
    wanted = (str(place / name).casefold() for place in places for name in _TRAINING_TABLES)
    training = next((PurePosixPath(documents[x]) for x in wanted if x in documents), None)
    if training is None:
        return [], []
    alike = (PurePosixPath(name) for name in listing.documents if name.endswith(training.suffix))
    held_out = [
        Source(root / table, is_optional=True, is_test=True, split=table.stem)
        for table in alike
        if table.parent == training.parent and is_only(table.stem, SCORED)
    ]
    # Beside class folders, a table of another name or place may well hold captions or sizes.
    return [Source(root / training, is_optional=str(training) != "train.csv")], held_out


def mention_unread(listing: Listing, read: Collection[Path]) -> None:
    """A table gets a warning, as does a list that is named for a part. Other text is only named."""
    real = {file.resolve() for file in read}
    read_names = {file.name for file in read}
    tables, others = list[str](), list[str]()
    for name in listing.documents:
        if posixpath.basename(name) in read_names and (listing.root / name).resolve() in real:
            continue
        stem, suffix = posixpath.splitext(posixpath.basename(name))
        is_table = suffix.lower() in TABLE_SUFFIXES or (suffix != ".xmp" and part_of(stem))
        (tables if is_table else others).append(name)
    if tables:
        heading = "there are further tables; add each to data.labels, or to data.exclude"
        details = [f"{listing.root / name} is not read" for name in _summed_up(tables)]
        logger.warning(listed(heading, details))
    if names := _summed_up(others):
        more = ", ..." if len(names) > _MOST_MENTIONED else ""
        logger.info(f"Not read in {listing.root}: {', '.join(names[:_MOST_MENTIONED])}{more}")


def _summed_up(names: Sequence[str]) -> list[str]:
    """Some tools write a file for each image."""
    by_kind = collections.defaultdict(list)
    for name in names:
        by_kind[posixpath.dirname(name), posixpath.splitext(name)[1]].append(name)
    shown = []
    for (folder, suffix), alike in by_kind.items():
        pattern = f"{posixpath.join(folder, f'*{suffix}')} ({len(alike):,} files)"
        shown += [pattern] if len(alike) > _MOST_OF_A_KIND else alike
    return shown
