"""The files of a pretraining stage: its record, its log, and the backbone that it leaves."""

import shutil
from pathlib import Path

from adsh_prg.errors import Occupied
from adsh_prg.files import replacing
from adsh_prg.runs.checkpoints import Arrays
from adsh_prg.runs.folder import Json, RunFolder

PRETRAIN = "pretrain"  # its name in a run's folder, in a sweep's, and in `checkpoint_dir`
_RECORD, _BACKBONE = "pretraining", "backbone"


class PretrainingFolder(RunFolder):
    @classmethod
    def of_run(cls, run: Path) -> "PretrainingFolder":
        return cls(run / PRETRAIN)

    def require_digest(self, digest: str) -> None:
        if earlier := self.read(_RECORD):
            require_same_digest(earlier["digest"], digest, self.path)

    def begin(self, digest: str, fields: Json, images: int) -> None:
        self.write(_RECORD, {"digest": digest, "fields": fields, "images": images})

    @property
    def is_finished(self) -> bool:
        return (self.path / f"{_BACKBONE}.npz").exists()

    def backbone(self) -> Arrays:
        """Nothing until the stage has finished."""
        return self.read_arrays(_BACKBONE)

    def finish(self, backbone: Arrays) -> None:
        self.write_arrays(_BACKBONE, backbone)

    def copy_results(self, shared: "PretrainingFolder") -> None:
        """So that a run needs no other folder. The backbone comes last, as the mark of the end."""
        self.path.mkdir(exist_ok=True)
        for name in (f"{_RECORD}.json", self.metrics_path.name, f"{_BACKBONE}.npz"):
            with open(shared.path / name, "rb") as source, replacing(self.path / name) as copy:
                shutil.copyfileobj(source, copy)


def require_same_digest(earlier: str | None, now: str, place: object) -> None:
    if earlier != now:
        raise Occupied(
            f"{place} holds the pretraining of another pool, network or setting; "
            "use another --workdir or checkpoint_dir"
        )
