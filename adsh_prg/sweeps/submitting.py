"""Hands a sweep's unfinished runs to Slurm, and trains one of them as a task."""

import collections
import contextlib
import shlex
import shutil
from pathlib import Path

from ml_collections import ConfigDict

from adsh_prg.config.fields import FIELDS
from adsh_prg.config.loading import to_fields
from adsh_prg.errors import Occupied, Stopped, UserError
from adsh_prg.locks import locked
from adsh_prg.progress import logger
from adsh_prg.runs.record import Record
from adsh_prg.runs.sweep_folder import SweepFolder
from adsh_prg.runs.sweep_rows import Entry
from adsh_prg.schema import Resume
from adsh_prg.sweeps import running, slurm
from adsh_prg.sweeps.job_array import ARRAYS, JobArray
from adsh_prg.sweeps.planning import Plan

_LOCK_NAME = ".submit.lock"

Queue = dict[str, tuple[str, ConfigDict]]  # by a run's folder: the job, and what it will train


def submit_sweep(runs: Plan, workdir: Path, reference: str, options: slurm.SbatchOptions) -> None:
    """Submits a task for each run that is neither finished nor queued. It reads no data."""
    sweep, distinct = SweepFolder(workdir), running.checked_runs(runs, workdir)
    workdir.mkdir(parents=True, exist_ok=True)
    with locked(workdir / _LOCK_NAME):
        # The queue comes first, so that a run that ends meanwhile is seen in one of the two.
        queue, missing, waiting = _queue(workdir), [], []
        for entry, config in distinct:
            if _is_finished(sweep, entry, config):
                continue
            if entry.folder in queue:
                job, submitted = queue[entry.folder]
                _require_as_queued(entry, config, job, submitted)
                waiting.append(job)
            else:
                missing.append((entry, config))
        running.write_plan(runs, workdir, reference)
        jobs, submitted_count = _submit_what_fits(missing, workdir, options)
    finished = len(distinct) - len(missing) - len(waiting)
    logger.info(
        f"Of {len(distinct)} run(s): {finished} finished, {len(waiting)} queued or running, "
        f"{submitted_count} submitted now."
    )
    if left := len(missing) - submitted_count:
        if not (jobs or waiting):
            raise UserError(
                "Slurm takes no further job of yours; repeat this once others have ended"
            )
        logger.warning(
            f"Slurm takes no more, so {left} run(s) wait; repeat this once some have ended"
        )
    tables = running.tabulate(workdir)
    jobs = list(dict.fromkeys([*waiting, *jobs]))
    logger.info(_how_to_follow(jobs, workdir) if jobs else tables)


def run_task(entry: Entry, config: ConfigDict, workdir: Path) -> None:
    """Trains or resumes the task's run, and brings the tables up to date."""
    try:
        outcome, failed = running.attempt(config, SweepFolder(workdir).run(entry))
    except Stopped:
        slurm.requeue_own_task()
        raise
    running.tabulate(workdir)
    if failed:
        raise UserError(f"{entry.folder}: {outcome}")
    logger.info(f"\n{entry.folder}: {outcome}")


def _queue(workdir: Path) -> Queue:
    """An array is known by its folder's name, which holds however the path to it is spelled."""
    tasks = collections.defaultdict(list)
    for job, task, script in slurm.queued():
        array = JobArray(workdir / ARRAYS / script.parent.name)
        if array.script.name == script.name and array.script.is_file():
            tasks[job, array.path].append(task)
    return {
        entry.folder: (job, config)
        for (job, path), numbers in tasks.items()
        for entry, config in JobArray(path).runs(numbers)
    }


def _is_finished(sweep: SweepFolder, entry: Entry, config: ConfigDict) -> bool:
    with contextlib.suppress(UserError):  # The run itself will report its damage.
        if sweep.result(entry).summary:
            record = Record.require(sweep.run(entry))
            return config.refit in (None, record.fields["refit"])
    return False


def _require_as_queued(entry: Entry, config: ConfigDict, job: str, submitted: ConfigDict) -> None:
    old, new = to_fields(submitted), to_fields(config)
    for name in sorted({*old, *new}):
        is_free = name in FIELDS and FIELDS[name].resume is Resume.FREE
        if not is_free and old.get(name) != new.get(name):
            raise Occupied(
                f"{entry.folder} is queued with {name}={old.get(name)!r}, and now has "
                f"{new.get(name)!r}; run `scancel {job}` first, or use another --workdir"
            )


def _submit_what_fits(
    runs: Plan, workdir: Path, options: slurm.SbatchOptions
) -> tuple[list[str], int]:
    """The jobs, and how many runs they have. An array that Slurm finds too large is halved."""
    jobs, count, size = list[str](), 0, min(len(runs), slurm.MOST_TASKS)
    while size and (part := runs[count : count + size]):
        try:
            jobs.append(_submit(part, workdir, options))
            count += len(part)
        except slurm.TooManyTasks as error:
            size = len(part) // 2
            if not size:
                logger.warning(str(error))
    return jobs, count


def _submit(runs: Plan, workdir: Path, options: slurm.SbatchOptions) -> str:
    array = JobArray.write(workdir, runs)
    try:
        job = slurm.submit(array.script, len(runs), options)
    except UserError:
        shutil.rmtree(array.path)
        raise
    logger.info(f"Submitted job array {job}, with {len(runs)} task(s), from {array.script}")
    return job


def _how_to_follow(jobs: list[str], workdir: Path) -> str:
    folder = shlex.quote(str(workdir.absolute()))
    return (
        f"\n  queue   squeue --array --jobs={','.join(jobs)}"
        f"\n  logs    tail -n 3 {folder}/{ARRAYS}/*/*.log"
        f"\n  scores  cat {folder}/table.md"
        f"\n  cancel  scancel {' '.join(jobs)}"
        "\n\nThe same command submits whatever is then neither finished nor queued."
    )
