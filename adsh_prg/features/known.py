"""`known_photos.npz`, with which a project's features travel in its run folder.

It knows each photo by the digest of its file, and outlives each model.
"""

import contextlib
import dataclasses
import json
import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Self

import jax
import numpy as np

from adsh_prg.data.folders.image_store import Decoded, pixel_digest
from adsh_prg.data.images.files import Picture, decode_chunks
from adsh_prg.data.images.frame import Frame
from adsh_prg.features.contents import LOOK_SIDE, file_digests, looks
from adsh_prg.features.encoders import Encoders
from adsh_prg.files import KNOWN_PHOTOS, replacing, stamp_of


@dataclasses.dataclass(frozen=True)
class Origin:
    """What made a set of features. It can stand in for the encoders where nothing is embedded."""

    identity: str
    pinned_name: str = dataclasses.field(compare=False)
    dtype: str
    frame: Frame
    size: int
    reads_text: bool

    @classmethod
    def of(cls, encoders: Encoders) -> Self:
        names, dtype = (encoders.identity, encoders.pinned_name), encoders.members[0].dtype
        return cls(*names, dtype, encoders.frame, encoders.size, encoders.texts is not None)


class KnownPhotos:
    """It reads its file when that is first needed, and again once that has changed."""

    def __init__(self, folder: Path) -> None:
        self._path, self._stamp = folder / KNOWN_PHOTOS, object()
        self._arrays: dict[str, np.ndarray] = {}
        self._rows: dict[bytes, int] = {}
        self._notes: dict[str, str] = {}
        self._origin: Origin | None = None

    @property
    def origin(self) -> Origin | None:
        self._read()
        return self._origin

    @property
    def files(self) -> set[str]:
        """The digests of the photos, as the journal has them."""
        self._read()
        return {digest.hex() for digest in self._rows}

    def former_look(self, file: str) -> np.ndarray | None:
        """How the file with this digest looked, even if it is gone by now."""
        self._read()
        row = self._rows.get(bytes.fromhex(file))
        return None if row is None else self._arrays["looks"][row]

    def find(self, origin: Origin, cache_root: Path, root: Path, names: Sequence[str]) -> Decoded:
        """The features that it has of these files. The others have the row −1."""
        found = Decoded.none_of(len(names))._replace(
            inputs=np.zeros((len(names), origin.size), np.float32)
        )
        # Every host must embed the same files, and only the first has the run folder.
        if jax.process_count() > 1 or self.origin != origin:
            return found
        found.files[:] = [digest or b"" for digest in file_digests(cache_root, root, names)]
        rows = np.array([self._rows.get(digest, -1) for digest in found.files.tolist()], int)
        known = np.flatnonzero((rows >= 0) & (rows < len(self._arrays["features"])))
        found.inputs[known] = self._arrays["features"][rows[known]]
        found.rows[known], found.digests[known] = known, self._arrays["pixels"][rows[known]]
        for at in known.tolist() if self._notes else ():
            if note := self._notes.get(str(rows[at])):
                found.notes[at] = note
        return found

    def looks_of(
        self, cache_root: Path, root: Path, names: Sequence[str], files: np.ndarray, frame: Frame
    ) -> np.ndarray:
        """[N, side, side] for the files with these digests."""
        self._read()
        digests = files.tolist()
        found = np.zeros((len(names), LOOK_SIDE, LOOK_SIDE), np.uint8)
        rows = np.array([self._rows.get(digest, -1) for digest in digests], int)
        known, new = np.flatnonzero(rows >= 0), np.flatnonzero(rows < 0).tolist()
        if len(known):
            found[known] = self._arrays["looks"][rows[known]]
        wanted = [root / names[at] for at in new], [digests[at] for at in new]
        found[new] = looks(cache_root, *wanted, frame.window)
        return found

    def keep(self, origin: Origin, photos: Decoded, missed: Sequence[str]) -> None:
        """Replaces the file, unless it has all these `photos`.

        Args:
            missed: Digests of files that are gone, whose looks stay so that they can be recognised.
        """
        read = np.flatnonzero(photos.rows >= 0)
        files = photos.files[read]
        assert photos.looks is not None
        if self.origin == origin:
            rows = (self._rows.get(digest, np.inf) for digest in files.tolist())
            if all(row < len(self._arrays["features"]) for row in rows):
                return
        former = {x: look for x in missed if (look := self.former_look(x)) is not None}
        rows_of_notes = ((row, at) for row, at in enumerate(read.tolist()) if at in photos.notes)
        notes = {str(row): photos.notes[at] for row, at in rows_of_notes}
        arrays: dict[str, Any] = {
            "header": json.dumps({"origin": dataclasses.asdict(origin), "notes": notes}),
            "files": np.array([*files, *map(bytes.fromhex, former)], files.dtype),
            "looks": np.array([*photos.looks[read], *former.values()]),
            "pixels": photos.digests[read],
            "features": photos.inputs[photos.rows[read]],
        }
        with replacing(self._path) as file:
            np.savez(file, **arrays)

    def _read(self) -> None:
        if (stamp := stamp_of(self._path)) == self._stamp:
            return
        self._stamp, self._origin, self._rows = stamp, None, {}
        # A file that is missing, or only half synced, costs no more than a new embedding.
        with contextlib.suppress(OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
            with open(self._path, "rb") as file:
                arrays = dict(np.load(file))
            header = json.loads(str(arrays["header"]))
            frame = header["origin"]["frame"]
            frame = Frame(**frame | {"window": tuple(frame["window"])})
            self._arrays, self._notes = arrays, header["notes"]
            self._rows = {digest: row for row, digest in enumerate(arrays["files"].tolist())}
            self._origin = Origin(**header["origin"] | {"frame": frame})


@dataclasses.dataclass
class ProjectStore:
    """Gives the features that a project knows, and embeds only the others.

    Where `find_encoders` gives none, those others get zeros, and their names are in `unembedded`.
    """

    known: KnownPhotos
    origin: Origin
    cache_root: Path
    find_encoders: Callable[[], Encoders | None]
    unembedded: set[str] = dataclasses.field(default_factory=set)

    @classmethod
    def of(cls, known: KnownPhotos, encoders: Encoders) -> Self:
        return cls(known, Origin.of(encoders), encoders.cache_root, lambda: encoders)

    def features(self, root: Path, names: Sequence[str]) -> Decoded:
        found = self.known.find(self.origin, self.cache_root, root, names)
        new = np.flatnonzero(found.rows < 0)
        if not len(new):
            return found
        new_names = [names[at] for at in new.tolist()]
        if encoders := self.find_encoders():
            made = encoders.load(root, new_names, self.origin.frame)
            found.inputs[new], found.files[new] = made.inputs, made.files
        else:
            made = self._without_features(root, new_names)
        found.rows[new], found.digests[new] = np.where(made.rows < 0, -1, new), made.digests
        found.failures.update({int(new[at]): text for at, text in made.failures.items()})
        found.notes.update({int(new[at]): text for at, text in made.notes.items()})
        return found

    def load(self, root: Path, names: Sequence[str], frame: Frame) -> Decoded:
        """As `features`, with how each photo looks."""
        found = self.features(root, names)
        seen = self.known.looks_of(self.cache_root, root, names, found.files, self.origin.frame)
        return found._replace(looks=seen)

    def _without_features(self, root: Path, names: Sequence[str]) -> Decoded:
        self.unembedded.update(names)
        made = Decoded.none_of(len(names))
        chunks = decode_chunks((root / name for name in names), self.origin.frame)
        for at, picture in enumerate(picture for chunk in chunks for picture in chunk):
            if isinstance(picture, Picture):
                made.rows[at], made.digests[at] = at, pixel_digest(picture.pixels)
            else:
                made.failures[at] = str(picture)
        return made
