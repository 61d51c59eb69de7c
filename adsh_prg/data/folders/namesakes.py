"""Decides which of a project's folders a label file means, where they repeat each other's names.

Cameras number their photos alike every month, so IMG_1.jpg may be in each folder.
"""

from collections.abc import Sequence
from pathlib import Path

from adsh_prg.data.folders.listing import Listing
from adsh_prg.data.labels.file_index import FileIndex
from adsh_prg.data.labels.label_file import LabelRow
from adsh_prg.errors import UserError


class Namesakes:
    def __init__(self, listing: Listing) -> None:
        self._listing = listing
        self._spans = {"": range(listing.first_count), **listing.further}
        self._indexes = {
            prefix: FileIndex(self._folder(prefix), self._own_names(prefix))
            for prefix in self._spans
        }

    def placed(self, rows: Sequence[LabelRow], file: Path, is_settled: bool) -> dict[str, int]:
        """The image's position for each path in the `rows` that fits several folders.

        Args:
            is_settled: Whether the file was read before, so that it still means the same photos.
        """
        fits = {row.path: self._fits(row.path, file) for row in rows if row.label}
        doubtful = {path: found for path, found in fits.items() if len(found) > 1}
        if not doubtful:
            return {}
        # Other rows show which folder it is about, unless they name theirs as our own tables do.
        plain = {
            prefix for path, x in fits.items() if len(x) == 1 for prefix in x if path[:2] != ".."
        }
        around = [x for x in self._spans if file.resolve().is_relative_to(self._folder(x))]
        is_ours = any(path.startswith("../") for path in fits)
        if is_ours:
            meant = ""
        elif len(around) == 1 or len(plain) == 1:
            meant = around[0] if around else plain.pop()
        elif is_settled:
            return {path: next(iter(found.values())) for path, found in doubtful.items()}
        else:
            path, found = next(iter(doubtful.items()))
            first, second, *_ = (self._folder(prefix) for prefix in found)
            raise UserError(
                f"{file}: {path!r} is in {first} and in {second}; put the folder's name before "
                f"each path, as in {second.name}/{path}, or move the file into the folder it means"
            )
        return {path: found[meant] for path, found in doubtful.items() if meant in found}

    def _fits(self, path: str, file: Path) -> dict[str, int]:
        """By folder. A path that has a folder's name in it means that folder."""
        parts = path.replace("\\", "/").split("/")[:-1]
        found = {
            prefix: self._spans[prefix][each[0]]
            for prefix, index in self._indexes.items()
            if len(each := index.find(path, file)) == 1
        }
        return {x: at for x, at in found.items() if self._folder(x).name in parts} or found

    def _folder(self, prefix: str) -> Path:
        return (self._listing.root.resolve() / prefix).resolve()

    def _own_names(self, prefix: str) -> list[str]:
        names = self._listing.names
        return [names[at].removeprefix(f"{prefix}/") for at in self._spans[prefix]]
