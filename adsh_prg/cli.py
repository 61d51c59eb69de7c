"""The `adsh-prg` command: arguments in, one clear line and an exit code out."""

import argparse
import contextlib
import errno
import os
import signal
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

from adsh_prg import __version__
from adsh_prg.errors import Stopped, UserError

EXIT_FAILED = 1
EXIT_STOPPED = 75  # EX_TEMPFAIL: run the same command again
_OVERRIDE = "--config."
_OVERRIDE_HELP = "Set any config field with --config.FIELD=VALUE, such as --config.steps=1000."


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"error: {message} (see {self.prog} --help)\n")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="adsh-prg", description="Learn from a few skewed labels and a pool.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str, takes: str) -> argparse.ArgumentParser:
        epilog = _OVERRIDE_HELP if takes == "config" else None
        added = commands.add_parser(
            name, help=summary, description=summary, epilog=epilog, allow_abbrev=False
        )
        if takes == "config":
            added.add_argument("--config", required=True, help="a bundled name or a Python file")
        else:
            added.add_argument("run", metavar=takes, help="a folder that training wrote")
        return added

    train = command("train", "train, or resume the same run", "config")
    train.add_argument("--workdir", help="the run folder (default: runs/CONFIG-METHOD-SEED)")
    train.add_argument(
        "--profile", action="store_true", help="trace a few steps to WORKDIR/profile"
    )
    hosts = train.add_argument_group("several hosts")
    hosts.add_argument("--coordinator", metavar="HOST:PORT", help="the address of process 0")
    hosts.add_argument("--num-processes", type=int)
    hosts.add_argument("--process-id", type=int)
    hosts.add_argument("--cluster", choices=["slurm", "auto"], help="let JAX detect the above")
    hosts.add_argument("--bind-address", metavar="HOST:PORT", help="where process 0 listens")
    hosts.add_argument(
        "--peer-timeout", type=int, default=100, help="seconds until a silent peer counts as dead"
    )

    command("prepare", "download and cache the data, without training", "config")

    evaluate = command("evaluate", "score a run's averaged weights", "RUN")
    evaluate.add_argument(
        "--json", action="store_true", help="print JSON, with the confusion matrix"
    )

    predict = command("predict", "classify images into a CSV", "RUN")
    predict.add_argument("images", nargs="+", metavar="IMAGES", help="folders, files or an .npy")
    suggest = command("suggest", "list the pool images that are best labelled next", "RUN")
    suggest.add_argument("--count", type=int, default=100, help="how many (default: 100)")
    export = command("export", "write a model that runs with JAX alone", "RUN")
    for writer in (predict, suggest, export):
        writer.add_argument("--output", required=True, metavar="FILE")
        writer.add_argument("--overwrite", action="store_true", help="replace FILE if it exists")

    sweep = command("sweep", "train methods × seeds, and tabulate the scores", "config")
    sweep.add_argument("--workdir", required=True, help="the folder for the runs and tables")
    sweep.add_argument("--methods", metavar="A,B", help="default: the config's method")
    sweep.add_argument("--seeds", metavar="0,1,2", help="default: the config's seed")
    sweep.add_argument(
        "--vary", action="append", default=[], metavar="FIELD=A,B", help="try each; may repeat"
    )
    sweep.add_argument("--shard", default="0/1", metavar="I/N", help="run part I (from 0) of N")

    command("report", "write report.html and its figures into the folder", "RUN_OR_SWEEP")
    return parser


def _split_overrides(arguments: Sequence[str]) -> tuple[list[str], dict[str, str]]:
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
        repeated = name == "data.labels" and name in overrides
        overrides[name] = f"{overrides[name]},{value}" if repeated else value
    return ordinary, overrides


def _stop(number: int, frame: Any) -> NoReturn:
    raise Stopped


def main(arguments: Sequence[str] | None = None) -> None:
    ordinary, overrides = _split_overrides(sys.argv[1:] if arguments is None else arguments)
    options = _parser().parse_args(ordinary)
    signal.signal(signal.SIGTERM, _stop)
    signal.signal(signal.SIGINT, _stop)
    in_cluster = any(getattr(options, name, None) for name in ("coordinator", "cluster"))
    try:
        from adsh_prg import commands, process

        process.keep_freed_memory()
        process.log_to_console()
        process.hide_abandoned_io()
        getattr(commands, options.command)(options, overrides)
    except Stopped as stop:
        _exit(str(stop) or "stopped; the same command continues", EXIT_STOPPED)
    except Exception as error:
        message = _explain(error, in_cluster)
        if message is None:
            raise
        _exit(f"error: {message}", EXIT_FAILED, at_once=in_cluster)


def _explain(error: Exception, in_cluster: bool) -> str | None:
    """The message for a failure that is not a bug."""
    if isinstance(error, UserError):
        return str(error)
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return f"the disk is full ({error}); free some space, and the same command continues"
    if isinstance(error, OSError):
        return str(error)
    first_line = str(error).partition("\n")[0]
    if isinstance(error, MemoryError) or "RESOURCE_EXHAUSTED" in first_line:
        return f"out of memory ({first_line}); lower batch_size, the image size or device_budget_gb"
    if in_cluster:
        return f"this process or a peer failed ({type(error).__name__}: {first_line})"
    return None


def _exit(message: str, code: int, at_once: bool = False) -> NoReturn:
    with contextlib.suppress(OSError):
        print(message, file=sys.stderr, flush=True)
    if at_once:
        os._exit(code)  # An ordinary exit would wait for peers that may never come.
    sys.exit(code)
