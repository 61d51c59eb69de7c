"""What a folder's subfolders would mean: classes, parts of a data set, or the pool."""

import collections
import dataclasses
from collections.abc import Collection, Sequence
from pathlib import Path

from adsh_prg.data.folders.wrappers import Folder, unwrapped, wrappers_of
from adsh_prg.data.parts import SCORED, TRAIN, is_only, is_pool, words
from adsh_prg.data.settings import flag
from adsh_prg.data.text import clean

_ALSO_CLASSES = {"train", "valid"}  # beside bus/ and invalid/
WITHOUT_TEST_LABEL = "test images without a label"

Folders = dict[Folder, list[int]]  # the images' positions


@dataclasses.dataclass
class ClassFolders:
    """Keyed by position in the images. `train` and `test` give the class and its folder."""

    train: dict[int, tuple[str, str]] = dataclasses.field(default_factory=dict)
    test: dict[int, tuple[str, str]] = dataclasses.field(default_factory=dict)
    scored: set[int] = dataclasses.field(default_factory=set)  # the test part, labelled or not
    scored_folder: Folder = ()
    unused: dict[int, str] = dataclasses.field(default_factory=dict)  # why, for lack of a label
    barred: set[int] = dataclasses.field(default_factory=set)  # unused even with a label
    has_pool: bool = False
    doubt: str | None = None  # why the subfolders may be no classes
    repeated: tuple[str, ...] = ()  # inner folders that every class has, which may be the classes


def by_folder(names: Sequence[str]) -> Folders:
    folders = collections.defaultdict(list)
    for position, name in enumerate(names):
        folders[tuple(name.split("/")[:-1])].append(position)
    return folders


def read_class_folders(
    root: Path, names: Sequence[str], classes: Collection[str] = ()
) -> ClassFolders:
    """The user has named the `classes`, so their folders are neither wrappers nor in doubt."""

    def has_meaning(name: str) -> bool:
        return clean(name) in classes or is_only(name, [*TRAIN, *SCORED])

    everywhere = by_folder(names)
    wrappers = wrappers_of(everywhere, has_meaning)
    base = root.joinpath(*wrappers)
    folders: Folders = collections.defaultdict(list)
    for folder, positions in everywhere.items():
        folders[unwrapped(folder, wrappers)] += positions
    folders.pop((), None)

    training, held_apart = _parts(folders)
    if not training:
        return _without_parts(base, folders, classes)
    nested = {folder[0] for folder in folders if len(folder) > 1}
    scored = next((top for top in held_apart if top in nested), next(iter(held_apart), None))
    found = ClassFolders(has_pool=_has_pool(folders))
    for top in sorted(training):
        found.train |= _classes_in(base / top, _below(top, folders), classes)
    if scored and scored not in training and not is_pool(scored):
        known = {*classes, *(name for name, _ in found.train.values())}
        found.test = _classes_in(base / scored, _below(scored, folders), known)
        found.scored_folder = (*wrappers, scored)
    for (top, *_), positions in folders.items():
        if top in training or is_pool(top) or is_only(top, ["pool"]):
            continue
        reason = f"beside {min(training)}/, and not named as the pool"
        if top == scored:
            found.scored.update(positions)
            reason = WITHOUT_TEST_LABEL
        elif top in held_apart:
            found.barred.update(positions)
            reason = f"{scored}/ is scored instead"
        found.unused.update(dict.fromkeys(positions, reason))
    return found


def _parts(folders: Folders) -> tuple[set[str], list[str]]:
    """The training folders, and those that are held apart, the one to prefer first."""
    tops, nested = {folder[0] for folder in folders}, {f[0] for f in folders if len(f) > 1}
    held_apart = [top for word in SCORED for top in sorted(tops) if word in words(top)]
    training = {top for top in tops if is_only(top, TRAIN)}
    if not training and held_apart:  # as in seg_train/ beside seg_test/
        training = {top for top in nested if words(top) & TRAIN}
    # A class may be called "train", so that name alone does not make a training folder.
    if training & nested or any(top in nested or is_only(top, SCORED) for top in held_apart):
        return training, held_apart
    return set(), held_apart


def _without_parts(root: Path, folders: Folders, classes: Collection[str]) -> ClassFolders:
    found = ClassFolders(_classes_in(root, folders, classes, unwraps=False))
    found.has_pool, found.doubt = _has_pool(folders), _doubt(root, folders, classes)
    nested = {folder[:2] for folder in folders if len(folder) > 1}
    count = len({top for top, _ in nested})
    if count > 1:
        inner_names = collections.Counter(name for _, name in sorted(nested))
        found.repeated = tuple(name for name, n in inner_names.items() if n == count)
    return found


def _below(top: str, folders: Folders) -> Folders:
    return {folder[1:]: positions for folder, positions in folders.items() if folder[0] == top}


def _classes_in(
    part: Path, folders: Folders, classes: Collection[str], unwraps: bool = True
) -> dict[int, tuple[str, str]]:
    wrappers = wrappers_of(folders, lambda name: clean(name) in classes) if unwraps else ()
    labels = {}
    for folder, positions in folders.items():
        inner = unwrapped(folder, wrappers)
        if inner and not is_pool(inner[0]):
            label = clean(inner[0]), f"folder {part.joinpath(*wrappers, inner[0])}"
            labels.update(dict.fromkeys(positions, label))
    return labels


def _has_pool(folders: Folders) -> bool:
    return any(map(is_pool, {name for folder in folders for name in folder[:2]}))


def _doubt(root: Path, folders: Folders, classes: Collection[str]) -> str | None:
    """Parts of a data set would pass for classes, or be trained on within one."""
    roles = {*TRAIN, *SCORED, "pool"}
    for folder in dict.fromkeys(folder[:2] for folder in folders):
        if is_pool(folder[0]):
            continue
        is_part = is_only(folder[0], roles) and folder[0].casefold() not in _ALSO_CLASSES
        if len(folder) == 2:
            is_part |= bool(words(folder[0]) & roles - {"pool"})
        is_part = is_part and clean(folder[0]) not in classes
        if is_part or (len(folder) == 2 and is_only(folder[1], SCORED)):
            return (
                f"{root.joinpath(*folder)} looks like a part of a data set rather than a class; "
                "arrange the images as train/CLASS/*, test/CLASS/* and unlabeled/*, leave it out "
                f"with {flag('exclude', '/'.join(folder))}, or name its class with data.rename"
            )
    return None
