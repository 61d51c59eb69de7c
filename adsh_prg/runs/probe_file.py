"""`probe.npz`, which stands in for the checkpoints where a probe was fitted directly."""

import json

import numpy as np

from adsh_prg.errors import UserError
from adsh_prg.probe.model import Probe
from adsh_prg.runs.checkpoints import Checkpoint, to_arrays
from adsh_prg.runs.folder import RunFolder
from adsh_prg.runs.formats import FORMAT_VERSION, upgraded_notes
from adsh_prg.runs.record import Record

_STEM, _NOTES = "probe", "notes"


def write_probe(folder: RunFolder, probe: Probe, record: Record) -> None:
    """Its arrays have the names of the network `linear`, so a run can start from them."""
    variables = {
        "normalization": probe.scaling,
        "params": {"head": probe.head},
        "names": probe.names,
    }
    notes = json.dumps({"format_version": FORMAT_VERSION, "record": record.content})
    folder.write_arrays(_STEM, to_arrays(variables) | {_NOTES: np.array(notes)})


def read_probe(folder: RunFolder) -> Checkpoint:
    """As the averaged weights of step 0."""
    arrays = folder.read_arrays(_STEM)
    if _NOTES not in arrays:
        raise UserError(f"{folder.path / _STEM}.npz is missing or damaged; run fit again")
    notes = upgraded_notes(json.loads(str(arrays.pop(_NOTES))), folder.path / f"{_STEM}.npz")
    return Checkpoint(0, {f"average.{name}": array for name, array in arrays.items()}, notes)
