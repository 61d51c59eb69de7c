"""write report.html and its figures into the folder"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from adsh_prg.cli import flags
from adsh_prg.errors import UserError
from adsh_prg.progress import logger


def add_flags(parser: ArgumentParser) -> None:
    flags.add_run(parser, "RUN_OR_SWEEP")


def run(options: Namespace) -> None:
    if options.overrides:
        raise UserError("report takes no --config flags")
    from adsh_prg.reporting import run_report, sweep_report
    from adsh_prg.runs.ownership import holds_sweep

    folder = Path(options.run).expanduser()
    logger.info(f"Report: {(sweep_report if holds_sweep(folder) else run_report).write(folder)}")
