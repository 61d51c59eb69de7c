"""What a folder's subfolders would mean as classes."""

import collections
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from adsh_prg.data.labels.label_file import clean
from adsh_prg.progress import logger

_POOL = {"unlabeled", "unlabelled"}
_TRAIN = ("train", "training")
_SCORED = ("test", "testing", "val", "valid", "validation")  # the first that exists


class ClassFolders(NamedTuple):
    train: dict[int, tuple[str, str]]  # the class and its folder, by position in the images
    test: dict[int, tuple[str, str]]
    unused: set[int]
    has_pool: bool
    doubt: str | None  # why the subfolders may be no classes


def read_class_folders(root: Path, names: Sequence[str]) -> ClassFolders:
    by_folder = collections.defaultdict(list)
    for position, name in enumerate(names):
        if folder := tuple(name.split("/")[:-1][:2]):
            by_folder[folder].append(position)
    tops = {folder[0].casefold() for folder in by_folder}
    nested = {folder[0].casefold() for folder in by_folder if len(folder) == 2}
    scored = next((top for top in _SCORED if top in nested), None)
    # A class may be called "train", so that name alone does not make a training folder.
    has_parts = not (nested if scored is None else tops).isdisjoint(_TRAIN)
    has_pool = any(part.casefold() in _POOL for folder in by_folder for part in folder)
    doubt = None if has_parts else _doubt(root, list(by_folder))
    found = ClassFolders({}, {}, set(), has_pool, doubt)

    for folder, positions in by_folder.items():
        top, inner = folder[0].casefold(), folder[has_parts:]
        if has_parts and top not in (*_TRAIN, scored):
            found.unused.update(positions if top in nested and top in _SCORED else ())
        elif inner and inner[0].casefold() not in _POOL:
            label = clean(inner[0]), f"folder {root.joinpath(*folder[: 1 + has_parts])}"
            (found.test if top == scored and has_parts else found.train).update(
                dict.fromkeys(positions, label)
            )
    if found.unused:
        logger.warning(
            f"{root}: {scored}/ is scored, and {len(found.unused):,} images in other validation "
            "folders are left out"
        )
    return found


def _doubt(root: Path, folders: list[tuple[str, ...]]) -> str | None:
    """Parts of a data set under other names would pass for classes."""
    part_names = [
        folder[0]
        for folder in folders
        if len(folder) == 2
        and {*_TRAIN, *_SCORED} & set(re.split(r"[\W_\d]+", folder[0].casefold()))
    ]
    if part_names:
        return (
            f"{root / part_names[0]} has subfolders, and looks like a part of a data set rather "
            "than a class; arrange the images as train/CLASS/* and test/CLASS/*"
        )
    return None
