"""Repeats a run's `fit` in a process of its own, so that the page stays usable."""

import json
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from adsh_prg.config.loading import OPTIONS, to_fields, updated
from adsh_prg.errors import UserError
from adsh_prg.runs import renewal
from adsh_prg.runs.folder import RunFolder
from adsh_prg.runs.ownership import CORRECTIONS
from adsh_prg.runs.record import Record


class Retraining:
    def __init__(self, run: Path, overrides: Mapping[str, Any], then: Callable[[], None]) -> None:
        self._run, self._overrides, self._then = run, overrides, then
        self._busy = threading.Lock()
        self._process: subprocess.Popen[str] | None = None
        self.message, self.error = "", ""

    @property
    def is_running(self) -> bool:
        return self._busy.locked()

    def start(self) -> None:
        if self._busy.acquire(blocking=False):
            self.message, self.error = "Starting", ""
            threading.Thread(target=self._work, daemon=True).start()

    def stop(self) -> None:
        if self._process:
            self._process.terminate()

    def _work(self) -> None:
        try:
            self._fit()
            self.message = "Loading the new model"
            self._then()
        except (UserError, OSError) as error:
            self.error = str(error)
        finally:
            self._busy.release()

    def _fit(self) -> None:
        said = []
        with subprocess.Popen(
            self._command(),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        ) as process:
            self._process = process
            for line in process.stdout or ():
                said.append(line)
                is_progress = line.startswith(("reading", "embedding"))
                self.message = line.strip() if is_progress else "Training"
        if process.returncode:
            raise UserError(
                "".join(said).rpartition("error: ")[2][-2000:].strip() or "it was killed"
            )

    def _command(self) -> list[str]:
        record = Record.require(RunFolder(renewal.current(self._run)))
        fields = to_fields(updated(record.config, self._overrides))
        chosen = {*record.facts["automatic"], "data.source"} - self._overrides.keys()
        if (self._run / CORRECTIONS).exists():
            chosen.add("data.corrections")
        flags = [
            f"--config.{name}={json.dumps(value) if name.startswith(OPTIONS) else value}"
            for name, value in fields.items()
            if name not in chosen and value is not None
        ]
        fit = ["fit", fields["data.source"], f"--workdir={self._run}", *flags]
        return [sys.executable, "-P", "-m", "adsh_prg", *fit]
