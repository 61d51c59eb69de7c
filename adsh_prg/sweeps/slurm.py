"""Slurm's commands: submits a job array, sees which tasks are queued, and requeues one."""

import argparse
import os
import re
import shlex
import shutil
import signal
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Self

from adsh_prg.errors import UserError
from adsh_prg.progress import logger

MOST_TASKS = 1000  # in one array; Slurm's MaxArraySize is 1,001 unless a site changes it
_MOST_RESTARTS = 100  # A time limit that is too short to reach a step would requeue for ever.
_CLUSTER_VARIABLES = ("SBATCH_CLUSTERS", "SLURM_CLUSTERS")
_TOO_MANY = re.compile("Invalid job array specification|MaxSubmit|job submit limit", re.IGNORECASE)


class TooManyTasks(UserError):
    """The site allows fewer in an array, or in a user's queue."""


class SbatchOptions(NamedTuple):
    words: list[str]
    throttle: str  # such as "%4", or empty

    @classmethod
    def parse(cls, text: str) -> Self:
        parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
        parser.add_argument("-a", "--array", default="")
        parser.add_argument("-M", "--cluster", "--clusters", dest="clusters")
        parser.add_argument("--wrap")
        try:
            own, words = parser.parse_known_args(shlex.split(text))
        except (ValueError, argparse.ArgumentError) as error:
            raise UserError(f"--slurm={text!r} cannot be read: {error}") from error
        if own.array and not (own.array[0] == "%" and own.array[1:].isdecimal()):
            raise UserError("--slurm numbers its own tasks; --array=%4 lets 4 run at a time")
        if own.wrap is not None:
            raise UserError("--slurm writes its own script, and so takes no --wrap")
        if own.clusters is not None or any(map(os.environ.get, _CLUSTER_VARIABLES)):
            raise UserError(
                "--slurm sees only this cluster's queue, and so takes no --clusters, nor "
                + " or ".join(_CLUSTER_VARIABLES)
            )
        return cls(words, own.array)


class Queued(NamedTuple):
    job: str  # of the whole array
    task: int
    script: Path


def require_commands() -> None:
    for name in ("sbatch", "squeue"):
        if not shutil.which(name):
            raise UserError(
                f"--slurm needs Slurm's {name}, which is not on the PATH; "
                "run this on a cluster's login node, or leave out --slurm to train here"
            )


def submit(script: Path, tasks: int, options: SbatchOptions) -> str:
    """Returns the array's job id. Each task logs to a file beside the script."""
    if "\\" in str(script):
        raise UserError(f"Slurm cannot write logs to a path with a backslash: {script.parent}")
    logs = f"{str(script.parent).replace('%', '%%')}/%a.log"
    # Of two options that are alike, sbatch takes the later.
    array = f"--array=0-{tasks - 1}{options.throttle}"
    done = _run(["sbatch", f"--output={logs}", *options.words, "--parsable", array, str(script)])
    job = done.stdout.strip().rpartition("\n")[2].partition(";")[0]
    if not job.isdecimal():
        kind = TooManyTasks if _TOO_MANY.search(done.stderr) else UserError
        raise kind(f"sbatch gave no job: {_said(done)}")
    if done.stderr.strip():
        logger.warning(_said(done))
    return job


def queued() -> list[Queued]:
    """This user's array tasks that are waiting or running."""
    arguments = ["--noheader", "--all", "--array", f"--user={os.getuid()}", "--format=%F %K %o"]
    done = _run(["squeue", *arguments])
    if done.returncode:
        raise UserError(f"squeue cannot say what is queued, so nothing is submitted: {_said(done)}")
    lines = (line.split(" ", 2) for line in done.stdout.splitlines())
    return [
        Queued(words[0], int(words[1]), Path(words[2]))
        for words in lines
        if len(words) == 3 and words[1].isdecimal()
    ]


def requeue_own_task() -> None:
    """For a task that was told to stop. One that Slurm has cancelled or requeued is left alone."""
    if "SLURM_ARRAY_TASK_ID" not in os.environ:
        return
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # Requeueing sends another, during the exit.
    # The last task's SLURM_JOB_ID is the array's, and would requeue every task.
    task = f"{os.environ['SLURM_ARRAY_JOB_ID']}_{os.environ['SLURM_ARRAY_TASK_ID']}"
    state = _run(["squeue", "--noheader", f"--jobs={task}", "--format=%T"])
    if state.returncode:
        logger.warning(f"task {task} is not requeued: {_said(state)}")
    if state.stdout.strip() != "RUNNING":
        return
    if int(os.environ.get("SLURM_RESTART_COUNT", 0)) >= _MOST_RESTARTS:
        logger.warning(f"task {task} has restarted {_MOST_RESTARTS} times, and is not requeued")
        return
    logger.info(f"Requeueing task {task}.")
    if (done := _run(["scontrol", "requeue", task])).returncode:
        logger.warning(f"task {task} is not requeued: {_said(done)}")


def _run(command: Sequence[str]) -> subprocess.CompletedProcess[str]:
    # A user's own defaults for squeue, such as SQUEUE_STATES, would hide jobs.
    environment = {name: x for name, x in os.environ.items() if not name.startswith("SQUEUE_")}
    return subprocess.run(
        command, env=environment, capture_output=True, text=True, errors="replace", check=False
    )


def _said(done: subprocess.CompletedProcess[str]) -> str:
    return "; ".join((done.stderr or done.stdout).strip().splitlines())
