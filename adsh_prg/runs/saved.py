"""A run's newest weights and its record, from its folder alone."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from ml_collections import ConfigDict

from adsh_prg.config.fields import FIELDS
from adsh_prg.config.loading import updated
from adsh_prg.core.network import REFIT
from adsh_prg.errors import UserError
from adsh_prg.parallel.hardware import all_have_bfloat16
from adsh_prg.progress import logger
from adsh_prg.runs import renewal
from adsh_prg.runs.bucket import checkpoints_of
from adsh_prg.runs.checkpoints import Arrays, Checkpoint
from adsh_prg.runs.folder import Json, RunFolder
from adsh_prg.runs.probe_file import read_probe
from adsh_prg.runs.record import Record
from adsh_prg.runs.relocation import moved_fields


@dataclasses.dataclass(frozen=True)
class SavedRun:
    folder: RunFolder
    config: ConfigDict
    facts: Json
    checkpoint: Checkpoint

    @classmethod
    def open(cls, path: str | Path, overrides: Mapping[str, Any] | None = None) -> Self:
        """`overrides` say where the data or the checkpoints have moved."""
        place = Path(path).expanduser()
        before = renewal.stamp(place)
        try:
            return cls._read(place, overrides or {})
        except (UserError, OSError):
            if renewal.stamp(place) == before:
                raise
            return cls._read(place, overrides or {})

    @classmethod
    def _read(cls, place: Path, overrides: Mapping[str, Any]) -> Self:
        folder = RunFolder(renewal.current(place))
        content, origin = folder.require("config"), folder.path / "config.json"
        check_overrides(overrides)
        record = Record.parse(content, origin)
        if not record.has_model:
            raise UserError(f"{folder.path} has no model yet: run fit with labels of two classes")
        overrides = {**moved_fields(record, place), **overrides}
        if record.is_probe:
            checkpoint, location = read_probe(folder), str(folder.path / "probe.npz")
        else:
            checkpoint, location = _newest_checkpoint(folder, updated(record.config, overrides))

        saved = checkpoint.notes["record"]
        record = Record.parse(content, origin, fallback=saved)
        if edits := Record.parse(saved, location).edits(record):
            raise UserError(f"{origin} was edited, or is not that of {location}: see {edits}")
        return cls(folder, config_for_prediction(record, overrides), record.facts, checkpoint)

    def refit(self) -> Arrays:
        """The head that was fitted to this checkpoint, if any."""
        if not (self.config.refit and self.checkpoint.step == self.config.steps):
            return {}
        # An earlier length of the run may have left one. The summary is written after it.
        if not (self.folder.read("summary") and (head := self.folder.read_arrays(REFIT))):
            raise UserError(f"{self.folder.path} lacks its refit; repeat its train command")
        return head


def current_record(path: str | Path) -> Record:
    return Record.require(RunFolder(renewal.current(Path(path).expanduser())))


def _newest_checkpoint(folder: RunFolder, config: ConfigDict) -> tuple[Checkpoint, str]:
    """With its location."""
    checkpoints = checkpoints_of(folder.path, config.checkpoint_dir)
    checkpoint = checkpoints.newest()
    if checkpoint is None:
        raise UserError(f"{checkpoints.location} holds no checkpoint yet")
    if checkpoint.step < config.steps:
        logger.warning(
            f"{folder.path} is not finished; using step {checkpoint.step:,} of {config.steps:,}"
        )
    return checkpoint, checkpoints.location


def config_for_prediction(record: Record, overrides: Mapping[str, Any]) -> ConfigDict:
    """bfloat16 that was chosen for another machine gives way where this one lacks it."""
    overrides = {**pinned_fields(record), **overrides}
    is_automatic = "dtype" in record.facts.get("automatic", ())
    if is_automatic and record.config.dtype == "bfloat16" and not all_have_bfloat16():
        overrides = {"dtype": "float32", **overrides}
    return updated(record.config, overrides)


def pinned_fields(record: Record) -> dict[str, str]:
    """So that an upload to the Hub never strands a model."""
    pinned = record.facts.get("encoder_name", "")
    return {"encoder.name": pinned} if "@" in pinned else {}


def can_change(name: str) -> bool:
    """Whether a trained model may be opened with another value of that field."""
    return name in FIELDS and FIELDS[name].after_training


def check_overrides(overrides: Mapping[str, Any]) -> None:
    for name in overrides:
        if not can_change(name):
            raise UserError(f"{name} cannot change after training")
