"""Copies images into a folder for each class. It never moves or replaces a file."""

import filecmp
import itertools
import re
import shutil
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from adsh_prg.errors import UserError
from adsh_prg.files import require_local

_WITHOUT_LABEL = "unlabeled"
# What some file system refuses, hides or drops: signs, Windows's devices, and dots at the ends.
_UNSAFE = re.compile(r'[\0-\x1f/\\:*?"<>|]|^\.|[. ]$|^(?=(?i:con|prn|aux|nul|com\d|lpt\d)(\.|$))')
_LONGEST_NAME = 200  # bytes


class Sorter:
    def __init__(self, folder: Path, class_names: Sequence[str], sources: Sequence[str]) -> None:
        require_local(folder, "--sort-into")
        if folder.exists() and not folder.is_dir():
            raise UserError(f"--sort-into {folder} is a file; give a folder")
        for source in sources:
            if folder.resolve().is_relative_to(Path(source).resolve()):
                raise UserError(
                    f"--sort-into {folder} is inside {source}, where the copies would pass for "
                    "labelled images; give a folder beside it"
                )
        self._folders: dict[str, Path] = {}
        taken: set[str] = set()
        for label in ["", *class_names]:
            safe = _shortened(_UNSAFE.sub("_", label)) or _WITHOUT_LABEL
            names = (_numbered(safe, number) for number in itertools.count(1))
            name = next(name for name in names if _folded(name) not in taken)
            taken.add(_folded(name))
            self._folders[label] = folder / name

    def copy(self, file: Path, label: str) -> None:
        """A name that another file has gets a number. A copy that is there already is kept."""
        folder = self._folders[label]
        folder.mkdir(parents=True, exist_ok=True)
        for number in itertools.count(1):
            target = folder / (_numbered(_shortened(file.stem), number) + file.suffix)
            try:
                target.touch(exist_ok=False)
            except FileExistsError:
                if target.is_file() and filecmp.cmp(file, target, shallow=False):
                    return
                continue
            try:
                shutil.copy2(file, target)
            except BaseException:
                target.unlink()
                raise
            return


def _numbered(name: str, number: int) -> str:
    return f"{name} ({number})" if number > 1 else name


def _shortened(name: str) -> str:
    while len(name.encode(errors="replace")) > _LONGEST_NAME:
        name = name[:-1]
    return name


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
