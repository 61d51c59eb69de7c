"""The `adsh-prg` command: arguments in, one clear line and an exit code out."""

import argparse
import contextlib
import errno
import importlib
import os
import re
import signal
import sys
import traceback
from collections.abc import Sequence
from typing import Any, NoReturn

from adsh_prg import __version__, plugins, process
from adsh_prg.cli import flags, hosts
from adsh_prg.errors import Stopped, UserError, missing_package

EXIT_FAILED = 1
EXIT_STOPPED = 75  # EX_TEMPFAIL: run the same command again
_LOST_PEER = re.compile("Gloo|NCCL|coordination service|DEADLINE_EXCEEDED|UNAVAILABLE")
_LONG_COMMANDS = ("train", "sweep", "sweep-task")  # Reserved memory does not fragment.
_COMMANDS = {
    name: importlib.import_module(f"adsh_prg.cli.commands.{name.replace('-', '_')}")
    for name in (
        *("fit", "review", "predict", "suggest", "audit", "labels", "duplicates", "count"),
        *("merge", "embed", "train", "prepare", "evaluate", "export", "sweep", "report"),
        *("explain", "sweep-task"),
    )
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"error: {message} (see {self.prog} --help)\n")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="adsh-prg", description="Learn from a few skewed labels and a pool.")
    parser.add_argument("--version", action="version", version=__version__)
    added = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, command in _COMMANDS.items():
        summary = command.__doc__
        own = added.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        command.add_flags(own)
        own.add_argument(
            "--trust-code", action="store_true", help="let a stored run import the modules it names"
        )
    return parser


def _stop(number: int, frame: Any) -> NoReturn:
    raise Stopped


def main(arguments: Sequence[str] | None = None) -> None:
    # A script of someone else's that calls this must not run twice.
    is_ours = sys.argv[0].endswith(("/adsh-prg", "/adsh_prg/__main__.py"))
    if is_ours and arguments is None and sys.argv[1:] and sys.argv[1] in _LONG_COMMANDS:
        process.restart_with_huge_pages()
    ordinary, overrides = flags.split_overrides(sys.argv[1:] if arguments is None else arguments)
    options = _parser().parse_args(ordinary, argparse.Namespace(overrides=overrides))
    signal.signal(signal.SIGTERM, _stop)
    signal.signal(signal.SIGINT, _stop)
    try:
        process.keep_freed_memory()
        process.collect_garbage_rarely()
        process.log_to_console()
        process.hide_abandoned_io()
        if options.command not in _LONG_COMMANDS:
            process.share_gpu_memory()
        if options.trust_code:
            plugins.trust(plugins.EVERYTHING)
        _COMMANDS[options.command].run(options)
    except Stopped as stop:
        _exit(str(stop) or "stopped; the same command continues", EXIT_STOPPED)
    except Exception as error:
        message, in_cluster = _explain(error), hosts.are_several(options)
        if message is None and not in_cluster:
            raise
        said = f"error: {message}" if message else traceback.format_exc().rstrip()
        _exit(said, EXIT_FAILED, at_once=in_cluster)


def _explain(error: Exception) -> str | None:
    """The message for a failure that is not a bug."""
    if isinstance(error, UserError):
        return str(error)
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return f"the disk is full ({error}); free some space, and the same command continues"
    if isinstance(error, OSError):
        return str(error)
    # A module that is missing inside an installed package is a bug.
    if isinstance(error, ModuleNotFoundError) and error.name and "." not in error.name:
        return missing_package(error)
    first_line = str(error).partition("\n")[0]
    if isinstance(error, MemoryError) or "RESOURCE_EXHAUSTED" in first_line:
        return f"out of memory ({first_line}); lower batch_size, the image size or device_budget_gb"
    if type(error).__name__ in ("JaxRuntimeError", "ValueError") and _LOST_PEER.search(first_line):
        return f"a peer failed, or cannot be reached ({first_line})"
    return None


def _exit(message: str, code: int, at_once: bool = False) -> NoReturn:
    with contextlib.suppress(OSError):
        print(message, file=sys.stderr, flush=True)
    if at_once:
        os._exit(code)  # An ordinary exit would wait for peers that may never come.
    sys.exit(code)
