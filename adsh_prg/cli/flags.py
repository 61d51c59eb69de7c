"""The flags that several commands share, and what they lead to."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from adsh_prg import process
from adsh_prg.errors import UserError
from adsh_prg.progress import logger
from adsh_prg.spreadsheet import Table, write_table

if TYPE_CHECKING:
    from adsh_prg.inference.trained import TrainedRun
    from adsh_prg.project.project import Project

OVERRIDE_HELP = "Set any config field with --config.FIELD=VALUE, such as --config.steps=1000."
_OVERRIDE = "--config."
_REPEATABLE = (
    "data.labels",
    "data.further",
    "data.where",
    "data.exclude",
    "data.rename",
    "data.meant",
    "split.strangers",
)


def split_overrides(arguments: Sequence[str]) -> tuple[list[str], dict[str, str]]:
    ordinary: list[str] = []
    overrides: dict[str, str] = {}
    remaining = list(arguments)
    while remaining:
        argument = remaining.pop(0)
        if not argument.startswith(_OVERRIDE):
            ordinary.append(argument)
            continue
        name, equals, value = argument.removeprefix(_OVERRIDE).partition("=")
        if not equals:
            value = remaining.pop(0) if remaining and not remaining[0].startswith("--") else "true"
        repeated = name in _REPEATABLE and name in overrides
        overrides[name] = f"{overrides[name]},{value}" if repeated else value
    return ordinary, overrides


def add_config(parser: ArgumentParser) -> None:
    parser.epilog = OVERRIDE_HELP
    parser.add_argument("--config", required=True, help="a bundled name or a Python file")


def add_run(parser: ArgumentParser, metavar: str = "RUN") -> None:
    parser.add_argument("run", metavar=metavar, help="a folder that training wrote")


def add_output(parser: ArgumentParser) -> None:
    parser.add_argument("--output", required=True, metavar="FILE")
    parser.add_argument("--overwrite", action="store_true", help="replace FILE if it exists")


def add_format(parser: ArgumentParser) -> None:
    tools = ("huggingface", "label-studio", "cvat", "fiftyone")
    parser.add_argument("--format", choices=tools, help="write for that tool, and no plain table")


def write_labels(options: Namespace, output: Path, table: Table) -> None:
    """As `--format` asks."""
    from adsh_prg.inference.handover import write_for_tool
    from adsh_prg.runs.journal.file import Journal
    from adsh_prg.runs.journal.model_classes import present_names
    from adsh_prg.runs.relocation import relocated
    from adsh_prg.runs.saved import current_record, read_overrides

    if not options.format:
        write_table(output, table, for_people=True)
        return
    folder = Path(options.run).expanduser()
    record = relocated(current_record(folder), folder).with_fields(
        read_overrides(options.overrides)
    )
    classes = present_names(Journal(folder).read(), record)
    write_for_tool(options.format, output, options.overwrite, table, record, classes)


def open_run(options: Namespace) -> "TrainedRun":
    from adsh_prg.inference.trained import TrainedRun

    run = TrainedRun.open(options.run, options.overrides)
    set_up_jax(run.record.inputs.data.cache_dir)
    return run


def open_project(options: Namespace) -> "Project":
    from adsh_prg.project.project import Project
    from adsh_prg.runs.saved import current_record, read_overrides

    record = current_record(options.run).with_fields(read_overrides(options.overrides))
    set_up_jax(record.inputs.data.cache_dir)
    return Project(options.run, overrides=options.overrides)


def add_images(parser: ArgumentParser) -> None:
    parser.add_argument("images", nargs="+", metavar="IMAGES", help="folders, files or an .npy")


def add_labels(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--labels", action="append", default=[], metavar="FILE", help="a label file; repeatable"
    )


def add_recall(parser: ArgumentParser, purpose: str) -> None:
    parser.add_argument(
        "--recall",
        action="append",
        default=[],
        metavar="CLASS=SHARE",
        help=f"{purpose}; repeatable",
    )


def add_promises(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--precision",
        type=float,
        metavar="SHARE",
        help="mark the answers that can be accepted unseen, such that this share is right",
    )
    add_recall(parser, "flag images, such that this share of the class is among them")


def read_recall(options: Namespace) -> dict[str, float]:
    shares = {}
    for text in options.recall:
        name, _, share = text.rpartition("=")
        try:
            shares[name] = float(share)
        except ValueError:
            name = ""
        if not name:
            raise UserError(f"--recall takes a class and a share, as in defective=0.95, not {text}")
    return shares


def set_up_jax(cache_dir: str) -> None:
    from adsh_prg.data.cache import cache_root
    from adsh_prg.parallel.hardware import warn_of_idle_gpu

    process.cache_compilations(cache_root(cache_dir) / "compiled")
    warn_of_idle_gpu()


def write_report(workdir: Path) -> None:
    page, summary = workdir / "report.html", workdir / "summary.json"
    if not page.exists() or page.stat().st_mtime < summary.stat().st_mtime:
        from adsh_prg.reporting import run_report

        run_report.write(workdir)
    logger.info(f"\nReport: {page}")
