"""A run's newest weights and its record, from its folder alone."""

import dataclasses
from pathlib import Path
from typing import Any, Self

from adsh_prg.core.network import REFIT
from adsh_prg.errors import UserError
from adsh_prg.features.settings import InputSettings
from adsh_prg.models.weights.hub import absolute_if_local
from adsh_prg.parallel.hardware import all_have_bfloat16
from adsh_prg.progress import logger
from adsh_prg.runs import renewal
from adsh_prg.runs.bucket import checkpoints_of
from adsh_prg.runs.checkpoints import Arrays, Checkpoint
from adsh_prg.runs.folder import RunFolder
from adsh_prg.runs.probe_file import read_probe
from adsh_prg.runs.record import Record
from adsh_prg.runs.relocation import relocated
from adsh_prg.schema import OPTIONS, Field, Resume, Values, absolute, fields_of

# A trained model may be opened with other values of these. Most say where something has moved.
CHANGEABLE = {
    **{
        name: field
        for name, field in fields_of(InputSettings).items()
        if field.resume is Resume.FREE or name in ("dtype", "data.window")
    },
    "checkpoint_dir": Field("", settle=absolute),
    "finetune.weights": Field("", settle=absolute_if_local),
}
# How the names start of the fields that a prediction depends on.
_DECISIVE = (
    *("model.", "finetune.", "data.", "method", "prior_correction", OPTIONS),
    *("threshold", "fade", "prg.", "simpro."),
)
_DECISIVE_FACTS = ("class_names", "input_shape", "data", "split")


@dataclasses.dataclass(frozen=True)
class SavedRun:
    folder: RunFolder
    record: Record  # with the fields as they are for this machine and this command
    checkpoint: Checkpoint

    @classmethod
    def open(cls, path: str | Path, overrides: Values | None = None) -> Self:
        """`overrides` say where the data or the checkpoints have moved."""
        place, changes = Path(path).expanduser(), read_overrides(overrides or {})
        before = renewal.stamp(place)
        try:
            return cls._read(place, changes)
        except (UserError, OSError):
            if renewal.stamp(place) == before:
                raise
            return cls._read(place, changes)  # A new model has taken its place meanwhile.

    @classmethod
    def _read(cls, place: Path, overrides: Values) -> Self:
        folder = RunFolder(renewal.current(place))
        record = Record.require(folder)
        if not record.has_model:
            raise UserError(f"{folder.path} has no model yet: run fit with labels of two classes")
        if record.is_probe:
            checkpoint, location = read_probe(folder), str(folder.path / "probe.npz")
        else:
            checkpoint, location = _newest_checkpoint(folder, {**record.fields, **overrides})

        saved = Record.parse(checkpoint.notes["record"], location)
        record = dataclasses.replace(record, fields={**saved.fields, **record.fields})
        if edits := _edits(saved, record):
            raise UserError(
                f"{folder.path / 'config.json'} was edited, or is not that of {location}: "
                f"see {', '.join(edits)}"
            )
        if not record.is_probe and checkpoint.step < (steps := record.fields["steps"]):
            logger.warning(
                f"{folder.path} is not finished; using step {checkpoint.step:,} of {steps:,}"
            )
        record = for_this_machine(relocated(record, place)).with_fields(overrides)
        return cls(folder, record, checkpoint)

    def refit(self) -> Arrays:
        """The head that was fitted to this checkpoint, if any."""
        fields = self.record.fields
        if not (fields.get("refit") and self.checkpoint.step == fields["steps"]):
            return {}
        # An earlier length of the run may have left one. The summary is written after it.
        if not (self.folder.read("summary") and (head := self.folder.read_arrays(REFIT))):
            raise UserError(f"{self.folder.path} lacks its refit; repeat its train command")
        return head


def current_record(path: str | Path) -> Record:
    return Record.require(RunFolder(renewal.current(Path(path).expanduser())))


def for_this_machine(record: Record) -> Record:
    """bfloat16 that was chosen for another machine gives way where this one lacks it."""
    was_chosen = "dtype" in record.automatic and record.inputs.dtype == "bfloat16"
    if was_chosen and not all_have_bfloat16():
        return record.with_fields({"dtype": "float32"})
    return record


def read_overrides(overrides: Values) -> dict[str, Any]:
    for name in overrides:
        if name not in CHANGEABLE:
            raise UserError(f"{name} cannot change after training")
    return {name: CHANGEABLE[name].read(name, value) for name, value in overrides.items()}


def _newest_checkpoint(folder: RunFolder, fields: Values) -> tuple[Checkpoint, str]:
    """With its location."""
    checkpoints = checkpoints_of(folder.path, fields.get("checkpoint_dir", ""))
    checkpoint = checkpoints.newest()
    if checkpoint is None:
        raise UserError(f"{checkpoints.location} holds no checkpoint yet")
    return checkpoint, checkpoints.location


def _edits(saved: Record, now: Record) -> list[str]:
    """The fields and facts that decide a prediction, and differ from those beside the weights."""
    changed = [
        name
        for name, value in saved.fields.items()
        if name.startswith(_DECISIVE) and name not in CHANGEABLE
        if value is not None and _settled(name, value) != _settled(name, now.fields[name])
    ]
    if not isinstance(now.fields.get("steps", 0), int):
        changed.append("steps")
    facts = (name for name in _DECISIVE_FACTS if getattr(saved, name) != getattr(now, name))
    return changed + [f"run.{name}" for name in facts]


def _settled(name: str, value: Any) -> Any:
    return absolute_if_local(str(value)) if name == "model.pretrained" else value
