"""The files of a run. Reading them needs neither JAX nor the data."""

import contextlib
import json
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from adsh_prg import locks
from adsh_prg.errors import Occupied, UserError
from adsh_prg.files import replacing, write_json
from adsh_prg.progress import logger
from adsh_prg.runs.formats import FORMAT_VERSION, upgraded

LOCK_NAME = ".adsh_prg_run.lock"
# What each JSON file holds at the least.
KEYS = {
    "config": ("run",),
    "split": ("labeled", "pool", "validation", "labeled_counts", "pool_counts"),
    "lineage": ("inherited", "own"),
    "summary": (
        *("accuracy", "balanced_accuracy", "geometric_mean", "per_class_recall"),
        *("scored_split", "scored_count", "balanced_accuracy_interval"),
        *("class_names", "labeled_counts"),
    ),
    "history": ("models",),
    "failure": ("reason",),
    "pretraining": ("digest", "fields", "images"),
    "handover": ("balanced_accuracy",),
    "sweep": ("runs",),
    "tasks": ("tasks",),
    "callback_state": ("callback", "run_id", "step"),
}

Json = dict[str, Any]


class RunFolder:
    """Its JSON and array files are read and written by their stem."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser()
        self.metrics_path = self.path / "metrics.jsonl"

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Keeps other runs out."""
        self.path.mkdir(parents=True, exist_ok=True)
        with contextlib.ExitStack() as held:
            try:
                held.enter_context(locks.locked(self.path / LOCK_NAME, wait=False))
            except TimeoutError:
                message = f"another run is writing {self.path}; use another --workdir"
                raise Occupied(message + locks.advice_on_marker(self.path / LOCK_NAME)) from None
            yield

    def read(self, stem: str) -> Json | None:
        path = self.path / f"{stem}.json"
        if not path.is_file():
            return None
        try:
            content = json.loads(path.read_bytes())
            version = content["format_version"]
        except (ValueError, KeyError, TypeError) as error:
            raise UserError(f"{path} is damaged, or was not written by adsh_prg") from error
        content = upgraded(stem, content, version, path)
        if missing := [key for key in KEYS[stem] if key not in content]:
            raise UserError(f"{path} is damaged: it has no {missing[0]!r}")
        return content

    def require(self, stem: str) -> Json:
        content = self.read(stem)
        if content is None:
            raise UserError(f"{self.path} is not a run folder: it has no {stem}.json")
        return content

    def write(self, stem: str, content: Json, indent: int | None = 2) -> None:
        write_json(
            self.path / f"{stem}.json", {"format_version": FORMAT_VERSION, **content}, indent
        )

    def remove(self, stem: str) -> None:
        (self.path / f"{stem}.json").unlink(missing_ok=True)

    def metrics(self) -> list[Json]:
        """The whole lines of the log. A line that is being written, or was torn, is left out."""
        lines = self.metrics_path.read_bytes().split(b"\n") if self.metrics_path.exists() else []
        records = []
        for line in lines[:-1]:
            with contextlib.suppress(ValueError):
                records.append(json.loads(line))
        return [r for r in records if isinstance(r, dict) and isinstance(r.get("step"), int)]

    def read_arrays(self, stem: str) -> dict[str, np.ndarray]:
        path = self.path / f"{stem}.npz"
        if not path.is_file():
            return {}
        try:
            with open(path, "rb") as file:
                return dict(np.load(file))
        except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
            logger.warning(f"{path} is damaged ({error}), and is left out")
            return {}

    def write_arrays(self, stem: str, arrays: dict[str, Any], compress: bool = False) -> None:
        save = np.savez_compressed if compress else np.savez
        with replacing(self.path / f"{stem}.npz") as file:
            save(file, **arrays)
