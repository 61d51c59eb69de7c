"""The files of one job array: its script, and each task's run as it was submitted."""

import secrets
import shlex
import sys
import time
from pathlib import Path
from typing import Self

from adsh_prg.config.loading import from_fields, to_fields
from adsh_prg.errors import UserError
from adsh_prg.runs.folder import RunFolder
from adsh_prg.runs.sweep_rows import Entry
from adsh_prg.sweeps.planning import Plan

ARRAYS = "slurm"  # in a sweep's folder; it holds a folder for each array
# With exec, Python is the batch shell, and so gets the signal that B: sends before the time limit.
_SCRIPT = """#!/bin/sh
#SBATCH --job-name=adsh-prg --ntasks=1
#SBATCH --requeue --signal=B:TERM@120 --open-mode=append
cd {folder} || exit
exec {python} -m adsh_prg sweep-task {array} "$SLURM_ARRAY_TASK_ID" --trust-code
"""


class JobArray:
    def __init__(self, path: Path) -> None:
        self.path, self.script = path, path / "job.sh"

    @classmethod
    def write(cls, workdir: Path, runs: Plan) -> Self:
        """Into a new folder, so that nothing that is queued ever changes."""
        name = f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(3)}"
        array = cls(workdir.absolute() / ARRAYS / name)
        array.path.mkdir(parents=True)
        tasks = [{"entry": entry._asdict(), "fields": to_fields(config)} for entry, config in runs]
        RunFolder(array.path).write("tasks", {"tasks": tasks})
        words = {"folder": Path.cwd(), "python": sys.executable, "array": array.path}
        script = _SCRIPT.format(**{name: shlex.quote(str(word)) for name, word in words.items()})
        array.script.write_text(script, "utf-8", "surrogateescape")
        return array

    @property
    def workdir(self) -> Path:
        return self.path.absolute().parents[1]

    def runs(self, tasks: list[int]) -> Plan:
        """Those of the tasks with these numbers."""
        content = RunFolder(self.path).require("tasks")["tasks"]
        try:
            return [
                (Entry(**content[n]["entry"]), from_fields(content[n]["fields"])) for n in tasks
            ]
        except (LookupError, TypeError) as error:
            message = f"{self.path / 'tasks.json'} is damaged, or lacks such a task ({error})"
            raise UserError(message) from error
