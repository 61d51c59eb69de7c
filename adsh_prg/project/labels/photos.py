"""A project's photos as they were on the disk at one moment, and which record is about which."""

import collections
import functools
import hashlib
import posixpath
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from adsh_prg.data.dataset import Rows
from adsh_prg.data.folders.survey import Survey
from adsh_prg.data.labels.file_index import FileIndex
from adsh_prg.data.text import clean
from adsh_prg.errors import UserError
from adsh_prg.features.contents import file_digest
from adsh_prg.features.known import KnownPhotos
from adsh_prg.probe.questions.same_picture import LookIndex
from adsh_prg.runs.journal.state import PhotoRecord

_MOST_COPIES = 20


class Matches(NamedTuple):
    """The numbers of records, by the position of their photo."""

    numbers: dict[int, int]
    further: dict[int, list[int]]  # Another copy of the project may have known it by another path.


class Photos:
    """Each is known by its position in `paths`."""

    def __init__(self, survey: Survey, known: KnownPhotos | None = None) -> None:
        self.root, self.paths, decoded = survey.root, survey.names, survey.decoded
        self.given, self.given_aside, self.test = survey.labels, survey.set_aside, survey.test
        self.rows, self.missing_rows, self.given_checks = survey.rows, survey.missing, survey.checks
        self.standings = survey.standings
        self.named_classes, self.decoded, self._known = survey.classes, decoded, known
        self.features = Rows(decoded.inputs, decoded.rows)
        # NumPy drops the zero bytes at the end of a digest.
        self.files = [digest.hex() for digest in decoded.files.tolist()]
        self.pixels = [digest.hex() for digest in decoded.digests.tolist()]
        self.is_readable = (decoded.rows >= 0).tolist()
        self.positions = {path: at for at, path in enumerate(self.paths)}
        self._found_anew: dict[str, list[int]] = {}  # by the digest of the earlier file

    @functools.cached_property
    def for_training(self) -> list[int]:
        """Those that can be labelled. A copy of a test image must not train."""
        tested = {self.pixels[at] for at in self.test}
        readable = (at for at, is_readable in enumerate(self.is_readable) if is_readable)
        return [at for at in readable if self.pixels[at] not in tested]

    @functools.cached_property
    def pictures(self) -> list[str]:
        """A digest of how each looks, which depends on no metadata and on no encoder."""
        assert self.decoded.looks is not None
        return [hashlib.sha256(look.tobytes()).hexdigest()[:16] for look in self.decoded.looks]

    def find(self, written: str) -> int:
        """By the rules of a label file."""
        found = self._index.find(clean(written), Path("labels"))
        if len(found) > 1:
            raise UserError(f"{written!r} fits {self.paths[found[0]]} and {self.paths[found[1]]}")
        if not found:
            raise UserError(f"{written!r} is none of the photos in {self.root}")
        return found[0]

    def at_path(self, path: str) -> int | None:
        """Exactly there, apart from how accents are stored."""
        if path in self.positions:
            return self.positions[path]
        return next(iter(self._index.find_exactly(clean(path))), None)

    def copies_of(self, at: int) -> list[int]:
        """With the photo itself."""
        return self._by_digest[self.pixels[at]] if self.is_readable[at] else [at]

    def place(self, at: int) -> dict[str, Any]:
        """The fields by which a record knows that photo."""
        copies = [self.paths[other] for other in self.copies_of(at)[:_MOST_COPIES] if other != at]
        digests = {"file": self.files[at], "pixels": self.pixels[at]}
        return {"path": self.paths[at], **digests, "copies": copies or ()}

    def is_replaced(self, at: int) -> bool:
        """Whether its path holds another file by now."""
        digest = file_digest(str(self.root / self.paths[at]))
        return digest is not None and digest.rstrip(b"\0").hex() != self.files[at]

    def match(self, records: Mapping[int, PhotoRecord]) -> "Matches":
        """Finds each record's picture, wherever it has gone."""
        found, displaced = Matches({}, {}), []
        # Where two records fit one photo, the newer has it.
        for number, record in sorted(records.items(), reverse=True):
            at = self.at_path(record.path)
            if at is not None and at not in found.numbers and self._shows(at, record):
                found.numbers[at] = number
            elif record.follows_picture:
                displaced.append(number)
        numbers = found.numbers
        for number in displaced:
            record = records[number]
            same = self._by_digest.get(record.file) or self._by_digest.get(record.pixels, [])
            same = same or self._saved_anew(record)
            if record.is_aside:  # Someone has set a duplicate aside, and then deleted it.
                same = [at for at in same if self.paths[at] not in record.copies]
            held = {at for at in same if at in numbers and records[numbers[at]].follows_picture}
            free = [at for at in same if at not in held]
            name = posixpath.basename(record.path)
            namesakes = [at for at in free if posixpath.basename(self.paths[at]) == name]
            if free:
                numbers[(namesakes or free)[0]] = number
            elif same:
                found.further.setdefault(same[0], []).append(number)
        return found

    def with_stem(self, path: str) -> list[int]:
        """Those whose path is this one, but for its extension."""
        return self._by_stem.get(posixpath.splitext(clean(path))[0], [])

    def _saved_anew(self, record: PhotoRecord) -> list[int]:
        """The one photo that is the record's picture in another size or format, if there is one."""
        if record.file not in self._found_anew:
            look = self._known.former_look(record.file) if self._known and record.file else None
            at = None if look is None else self._looks.same_picture(look)
            self._found_anew[record.file] = [] if at is None else [at]
        # A label must never pass to a mere look-alike, so it also needs the name. A check may.
        found, stem = self._found_anew[record.file], PurePosixPath(record.path).stem
        return [x for x in found if record.is_check or PurePosixPath(self.paths[x]).stem == stem]

    @functools.cached_property
    def _looks(self) -> LookIndex:
        assert self.decoded.looks is not None
        return LookIndex(self.decoded.looks)

    @functools.cached_property
    def _by_stem(self) -> dict[str, list[int]]:
        found = collections.defaultdict(list)
        for at, path in enumerate(self.paths):
            found[posixpath.splitext(clean(path))[0]].append(at)
        return dict(found)

    def _shows(self, at: int, record: PhotoRecord) -> bool:
        if not record.file:
            return True
        is_same_picture = self.is_readable[at] and record.pixels == self.pixels[at]
        return record.file == self.files[at] or is_same_picture

    @functools.cached_property
    def _by_digest(self) -> dict[str, list[int]]:
        """By that of the file, and by that of the pixels."""
        found = collections.defaultdict(list)
        for at, digests in enumerate(zip(self.files, self.pixels, strict=True)):
            for digest in filter(None, digests):
                found[digest].append(at)
        return dict(found)

    @functools.cached_property
    def _index(self) -> FileIndex:
        return FileIndex(self.root, self.paths)
