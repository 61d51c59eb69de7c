"""What a folder's subfolders would mean: classes, parts of a data set, or the pool."""

import collections
import dataclasses
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from adsh_prg.data.labels.tables import clean

_TRAIN = {"train", "training", "labeled", "labelled"}
_POOL = {"unlabeled", "unlabelled", "unannotated", "unsorted"}
# In the order in which they are preferred for scoring.
_SCORED = ("test", "testing", "holdout", "val", "valid", "validation", "eval", "evaluation", "dev")
_ALSO_CLASSES = {"train", "valid"}  # beside bus/ and invalid/
_FILLER = {"set", "sets", "split", "data", "dataset", "image", "images", "img", "imgs", "photos"}
_JOINED = re.compile(f"({'|'.join([*_TRAIN, *_SCORED, *_POOL])})({'|'.join(_FILLER)})")

Folders = dict[tuple[str, ...], list[int]]  # the images' positions, by their first two folders


@dataclasses.dataclass
class ClassFolders:
    """Keyed by position in the images. `train` and `test` give the class and its folder."""

    train: dict[int, tuple[str, str]] = dataclasses.field(default_factory=dict)
    test: dict[int, tuple[str, str]] = dataclasses.field(default_factory=dict)
    scored: set[int] = dataclasses.field(default_factory=set)  # the test part, labelled or not
    unused: dict[int, str] = dataclasses.field(default_factory=dict)  # why, for lack of a label
    barred: set[int] = dataclasses.field(default_factory=set)  # unused even with a label
    has_pool: bool = False
    doubt: str | None = None  # why the subfolders may be no classes
    repeated: tuple[str, ...] = ()  # inner folders that every class has, which may be the classes


def by_folder(names: Sequence[str]) -> Folders:
    folders = collections.defaultdict(list)
    for position, name in enumerate(names):
        if folder := tuple(name.split("/")[:-1][:2]):
            folders[folder].append(position)
    return folders


def read_class_folders(root: Path, names: Sequence[str]) -> ClassFolders:
    folders = by_folder(names)
    tops, nested = {folder[0] for folder in folders}, {f[0] for f in folders if len(f) == 2}
    held_apart = [top for word in _SCORED for top in sorted(tops) if word in _words(top)]
    training = {top for top in tops if _is_only(top, _TRAIN)}
    if not training and held_apart:  # as in seg_train/ beside seg_test/
        training = {top for top in nested if _words(top) & _TRAIN}
    # A class may be called "train", so that name alone does not make a training folder.
    if not (
        training & nested or any(top in nested or _is_only(top, _SCORED) for top in held_apart)
    ):
        training = set()
    scored = next((top for top in held_apart if top in nested), next(iter(held_apart), None))

    found = ClassFolders(has_pool=any(_is_pool(part) for folder in folders for part in folder))
    found.doubt = None if training else _doubt(root, folders)
    inner_names = collections.Counter(name for folder in folders for name in folder[1:])
    if not training and len(nested) > 1:
        found.repeated = tuple(name for name, n in inner_names.items() if n == len(nested))
    for folder, positions in folders.items():
        top, inner = folder[0], folder[bool(training) :]
        part = found.train
        if training and top not in training:
            if _is_pool(top) or _is_only(top, ["pool"]):
                continue
            part, reason = found.test, f"beside {min(training)}/, and not named as the pool"
            if top == scored:
                found.scored.update(positions)
                reason = "test images without a label"
            elif top in held_apart:
                found.barred.update(positions)
                reason = f"{scored}/ is scored instead"
            found.unused.update(dict.fromkeys(positions, reason))
            if top != scored:
                continue
        if inner and not _is_pool(inner[0]):
            label = clean(inner[0]), f"folder {root.joinpath(*folder[: 1 + bool(training)])}"
            part.update(dict.fromkeys(positions, label))
    return found


def _words(name: str) -> set[str]:
    spaced = re.sub("(?<=[a-z])(?=[A-Z])", " ", name).casefold()
    return set(re.findall(r"[^\W\d_]+", _JOINED.sub(r"\1 \2", spaced))) - _FILLER


def _is_only(name: str, words: Iterable[str]) -> bool:
    return bool(_words(name)) and _words(name) <= set(words)


def _is_pool(name: str) -> bool:
    return bool(_words(name) & _POOL)


def _doubt(root: Path, folders: Folders) -> str | None:
    """Parts of a data set would pass for classes, or be trained on within one."""
    roles = {*_TRAIN, *_SCORED, "pool"}
    for folder in folders:
        if _is_pool(folder[0]):
            continue
        is_part = _is_only(folder[0], roles) and folder[0].casefold() not in _ALSO_CLASSES
        if len(folder) == 2:
            is_part |= bool(_words(folder[0]) & roles - {"pool"}) or _is_only(folder[1], _SCORED)
        if is_part:
            return (
                f"{root.joinpath(*folder)} looks like a part of a data set rather than a class; "
                "arrange the images as train/CLASS/*, test/CLASS/* and unlabeled/*"
            )
    return None
