"""Orbax checkpoints of host arrays, with a digest that shows any damage."""

import contextlib
import logging
import os
import re
import shutil
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import flax.traverse_util
import jax
import numpy as np

from adsh_prg.core.state import Variables
from adsh_prg.data.dataset import digest
from adsh_prg.errors import UserError
from adsh_prg.models import scaling
from adsh_prg.progress import logger
from adsh_prg.runs.folder import Json
from adsh_prg.runs.formats import FORMAT_VERSION, upgraded_notes, upgraded_state

# How Python and TensorStore say that the machine, and not the file, is at fault.
_OBSTACLE = re.compile(
    "MemoryError|bad_alloc|RESOURCE_EXHAUSTED|Cannot allocate|Too many open files"
    "|PERMISSION_DENIED|Permission denied|UNAVAILABLE|DEADLINE_EXCEEDED"
)
_UNFINISHED = "*.orbax-checkpoint-tmp*"

Arrays = dict[str, np.ndarray]


class Checkpoint(NamedTuple):
    step: int
    arrays: Arrays  # the train state's leaves, by path
    notes: Json  # the run's record and its timing


def to_arrays(tree: Any) -> Arrays:
    leaves = jax.tree.leaves_with_path(jax.device_get(tree))
    return {_name(path): np.asarray(leaf) for path, leaf in leaves}


def from_arrays(template: Any, arrays: Arrays) -> Any:
    def restore(path: Any, expected: Any) -> np.ndarray:
        name = _name(path)
        if not expected.size:
            return np.zeros(expected.shape, expected.dtype)
        if name not in arrays or arrays[name].shape != expected.shape:
            raise UserError(f"the checkpoint has no {name} of shape {expected.shape}")
        return arrays[name]

    return jax.tree.map_with_path(restore, template)


def within(arrays: Arrays, part: str) -> Arrays:
    """Those of one part of the train state, such as "average", by their path within it."""
    prefix = f"{part}."
    return {k.removeprefix(prefix): v for k, v in arrays.items() if k.startswith(prefix)}


def variables_of(arrays: Arrays) -> Variables:
    """A network's, with its input scaling."""
    tree = flax.traverse_util.unflatten_dict(arrays, ".")
    return {**tree, "normalization": scaling.restored(tree["normalization"])}


def _name(path: Any) -> str:
    return jax.tree_util.keystr(path, simple=True, separator=".")


def _digest(arrays: Arrays) -> str:
    return digest(arrays[name].reshape(-1).view(np.uint8) for name in sorted(arrays))


class Checkpoints:
    """A folder with a subfolder per step. One process uses it."""

    def __init__(self, run: Path, configured: str = "") -> None:
        self._folder = Path(configured or run / "checkpoints").expanduser().resolve()
        self.location = str(self._folder)

    def steps(self) -> list[int]:
        names = [path.name for path in self._folder.iterdir()] if self._folder.exists() else []
        return sorted(int(name) for name in names if name.isdecimal())

    def save(self, checkpoint: Checkpoint, kept: int) -> None:
        """Writes beside the others, commits by a rename, and only then deletes the oldest."""
        import orbax.checkpoint as ocp

        arrays = {name: array for name, array in checkpoint.arrays.items() if array.size}
        notes = {"format_version": FORMAT_VERSION, "digest": _digest(arrays), **checkpoint.notes}
        items = ocp.args.Composite(
            state=ocp.args.StandardSave(arrays), notes=ocp.args.JsonSave(notes)
        )
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            self._remove(_UNFINISHED)
            with self._manager(kept) as manager:
                manager.save(checkpoint.step, args=items, force=True)
        except (OSError, ValueError) as error:
            with contextlib.suppress(OSError):
                self._remove(_UNFINISHED)
            # TensorStore wraps the cause in paths, and appends its whole specification.
            reason = str(error).split(" [")[0].rpartition(": ")[2]
            raise UserError(
                f"cannot save step {checkpoint.step} to {self.location} ({reason}). If the disk "
                "is full, free some space; the same command resumes from the last good checkpoint"
            ) from error

    def newest(self) -> Checkpoint | None:
        """The newest checkpoint that is whole, or None if there never was one."""
        steps = self.steps()
        for step in reversed(steps):
            try:
                return self._read(step)
            except UserError:
                raise
            except Exception as error:  # Damage shows as anything that a parser may raise.
                self._require_readable(step, error)
                reason = f"{type(error).__name__}: {error}".splitlines()[0][:140]
                logger.warning(f"checkpoint {self.location}/{step} is damaged ({reason})")
        if steps:
            raise UserError(
                f"every checkpoint in {self.location} is damaged; restore one from a backup, "
                "or start again in another --workdir"
            )
        return None

    def set_aside_after(self, step: int) -> None:
        """Renames the damaged checkpoints past `step`, so that those steps can be saved again."""
        for later in self.steps():
            if later > step:
                self._rename(str(later), f"damaged-{later}")
                logger.warning(f"falling back to step {step}; step {later} is now damaged-{later}")

    def _read(self, step: int) -> Checkpoint:
        import orbax.checkpoint as ocp

        items = ocp.args.Composite(state=ocp.args.StandardRestore(), notes=ocp.args.JsonRestore())
        with self._manager() as manager:
            restored = manager.restore(step, args=items)
        notes = upgraded_notes(restored["notes"], f"{self.location}/{step}")
        arrays = jax.tree.map(np.asarray, restored["state"])
        if notes["digest"] != _digest(arrays):
            raise ValueError("its content does not match its digest")
        return Checkpoint(step, upgraded_state(arrays, notes["format_version"]), notes)

    def _require_readable(self, step: int, error: Exception) -> None:
        """A checkpoint that cannot be read here and now may be whole, and must stay."""
        path, said = self._folder / str(step), "".join(traceback.format_exception(error))
        local, found = [path, *path.rglob("*")], _OBSTACLE.search(said)
        denied = any(part.exists() and not os.access(part, os.R_OK) for part in local)
        if found or denied:
            raise UserError(
                f"cannot read the checkpoint {path} ({found[0] if found else 'Permission denied'})"
                "; it is left as it is"
            ) from error

    def _remove(self, pattern: str) -> None:
        for path in self._folder.glob(pattern):
            shutil.rmtree(path)

    def _rename(self, old: str, new: str) -> None:
        self._remove(new)
        (self._folder / old).rename(self._folder / new)

    @contextlib.contextmanager
    def _manager(self, kept: int | None = None) -> Iterator[Any]:
        import orbax.checkpoint as ocp

        me = jax.process_index()
        options = ocp.CheckpointManagerOptions(
            preservation_policy=ocp.checkpoint_managers.LatestN(kept),
            create=False,
            enable_async_checkpointing=False,
            save_root_metadata=False,
            lightweight_initialize=True,
            multiprocessing_options=ocp.options.MultiprocessingOptions(me, active_processes={me}),
        )
        absl = logging.getLogger("absl")
        level = absl.level
        absl.setLevel(logging.CRITICAL)  # Its failures reach the user as our own messages.
        try:
            with ocp.CheckpointManager(self._folder, options=options) as manager:
                yield manager
        finally:
            absl.setLevel(level)
