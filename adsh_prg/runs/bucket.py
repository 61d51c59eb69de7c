"""Checkpoints in a bucket, such as gs://NAME/run, copied through a local folder by fsspec.

A bucket cannot rename a folder at once. As in Orbax's own layout for buckets, a step counts only
while it has a commit file, which is written last and deleted first.
"""

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path

import fsspec

from adsh_prg.errors import UserError
from adsh_prg.runs.checkpoints import Checkpoint, Checkpoints

COMMIT_FILE = "commit_success.txt"
_PARTS = (COMMIT_FILE, "notes", "state", "_CHECKPOINT_METADATA")  # Anything else is not ours.


def checkpoints_of(run: Path, configured: str) -> Checkpoints:
    return Bucket(configured) if "://" in configured else Checkpoints(run, configured)


class Bucket(Checkpoints):
    def __init__(self, url: str) -> None:
        self._staging = tempfile.TemporaryDirectory(prefix="adsh_prg-")
        super().__init__(Path(self._staging.name))
        self.location = url.rstrip("/")
        with self._reaching():
            self._files, self._root = fsspec.url_to_fs(self.location, use_listings_cache=False)

    def steps(self) -> list[int]:
        with self._reaching():
            commits = self._files.glob(f"{self._root}/*/{COMMIT_FILE}")
        names = (Path(commit).parent.name for commit in commits)
        return sorted(int(name) for name in names if name.isdecimal())

    def save(self, checkpoint: Checkpoint, kept: int) -> None:
        super().save(checkpoint, kept)
        name = str(checkpoint.step)
        (self._folder / name / COMMIT_FILE).unlink(missing_ok=True)
        with self._reaching():
            self._delete(name)  # what a killed save has left
            self._files.put(f"{self._folder / name}/", f"{self._root}/{name}/", recursive=True)
            self._files.pipe_file(f"{self._root}/{name}/{COMMIT_FILE}", b"")
        self._remove(name)
        for step in self.steps()[:-kept]:
            with self._reaching():
                self._delete(str(step))

    def _read(self, step: int) -> Checkpoint:
        self._remove(str(step))
        with self._reaching():
            self._files.get(f"{self._root}/{step}/", f"{self._folder / str(step)}/", recursive=True)
        return super()._read(step)

    def _rename(self, old: str, new: str) -> None:
        with self._reaching():
            self._delete(new)
            self._files.copy(f"{self._root}/{old}/", f"{self._root}/{new}/", recursive=True)
            self._delete(old)

    def _delete(self, name: str) -> None:
        for path in (f"{self._root}/{name}/{part}" for part in _PARTS):
            if self._files.exists(path):
                self._files.rm(path, recursive=True)

    @contextlib.contextmanager
    def _reaching(self) -> Iterator[None]:
        """A failure of the network is no damage to a checkpoint."""
        try:
            yield
        except Exception as error:  # Each provider's client has errors of its own.
            raise UserError(
                f"cannot use checkpoint_dir {self.location} ({type(error).__name__}: {error})"
            ) from error
