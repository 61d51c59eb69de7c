"""train one run of a job array; the script of sweep --slurm calls this"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from adsh_prg import plugins
from adsh_prg.cli import flags
from adsh_prg.errors import UserError


def add_flags(parser: ArgumentParser) -> None:
    parser.add_argument("array", metavar="FOLDER", help="the array's folder in WORKDIR/slurm")
    parser.add_argument("task", type=int, metavar="NUMBER", help="the task's number, from 0")


def run(options: Namespace) -> None:
    if options.overrides:
        raise UserError("sweep-task takes no --config flags")
    from adsh_prg.config.loading import to_fields
    from adsh_prg.sweeps.job_array import JobArray
    from adsh_prg.sweeps.submitting import run_task

    array = JobArray(Path(options.array).expanduser())
    ((entry, config),) = array.runs([options.task])
    plugins.require_trusted(to_fields(config))
    flags.set_up_jax(config.data.cache_dir)
    run_task(entry, config, array.workdir)
