"""Process-wide settings. The command line applies them; importing the library never does."""

import atexit
import contextlib
import ctypes
import gc
import io
import logging
import math
import os
import platform
import sys
from pathlib import Path
from typing import Any

from tqdm import tqdm

from adsh_prg.progress import logger

__all__ = ["cache_compilations", "hide_abandoned_io", "keep_freed_memory", "log_to_console"]

HUGE_PAGES = "glibc.malloc.hugetlb=1"
_RESTARTED = "ADSH_PRG_RESTARTED"
_HUGE_PAGE_MODE = "/sys/kernel/mm/transparent_hugepage/enabled"
# From glibc's malloc.h.
_M_MXFAST, _M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_MMAP_MAX, _M_ARENA_MAX = 1, -1, -3, -4, -8
_LARGEST_KEPT_BLOCK = 2**30  # The heap fragments into several copies of its largest block.


def keep_freed_memory() -> None:
    """XLA:CPU frees its work space after each step, and glibc would page it all in again."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        if not mallopt(_M_MMAP_THRESHOLD, _LARGEST_KEPT_BLOCK):  # Older releases cap it.
            mallopt(_M_MMAP_MAX, 0)
        mallopt(_M_MXFAST, 0)
        mallopt(_M_TRIM_THRESHOLD, -1)
        mallopt(_M_ARENA_MAX, 1)


def restart_with_huge_pages() -> None:
    """Replaces this process by the same command, unless it has them or cannot have them.

    A work space that is too large to keep is paged in at every step, which huge pages make cheap.
    glibc reads that setting only when a process starts.
    """
    tunables, mode = os.environ.get("GLIBC_TUNABLES", ""), Path(_HUGE_PAGE_MODE)
    are_on_request = os.access(mode, os.R_OK) and "[madvise]" in mode.read_text()
    # In a notebook or a debugger, the process is not this command's own.
    is_own = len(sys.argv) > 1 and sys.orig_argv[1 - len(sys.argv) :] == sys.argv[1:]
    is_settled = "hugetlb" in tunables or _RESTARTED in os.environ  # glibc may drop the former.
    if are_on_request and is_own and not (is_settled or sys.gettrace()):
        wanted = {"GLIBC_TUNABLES": f"{tunables}:{HUGE_PAGES}".lstrip(":"), _RESTARTED: "1"}
        with contextlib.suppress(OSError):
            os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], os.environ | wanted)


def collect_garbage_rarely() -> None:
    """Importing JAX and Matplotlib makes many objects and no garbage, yet starts many searches."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)  # The search at the exit would take most of a second.


def cache_compilations(folder: os.PathLike[str]) -> None:
    """Keeps compiled programs between starts, unless the user has set JAX's own cache.

    Several processes keep none. Only the first would write it, and on a restart it would wait in
    a collective while hosts that do not share its folder compile, and wait for it in turn.
    """
    import jax

    if (
        jax.config.values["jax_compilation_cache_dir"] is not None
        or jax.distributed.is_initialized()
    ):
        return
    with contextlib.suppress(OSError):  # A read-only cache is still read.
        os.makedirs(folder, exist_ok=True)
    if os.path.isdir(folder):
        jax.config.update("jax_compilation_cache_dir", os.fspath(folder))
        # XLA's autotuning cache would write to a read-only folder, and race between processes.
        jax.config.update("jax_persistent_cache_enable_xla_caches", "none")
        worth_keeping = 0 if os.access(folder, os.W_OK) else math.inf
        jax.config.update("jax_persistent_cache_min_compile_time_secs", worth_keeping)


def share_gpu_memory() -> None:
    """JAX would otherwise reserve three quarters of each card at its start."""
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


class _Console(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        warning = record.levelno >= logging.WARNING
        stream = sys.stderr if warning else sys.stdout
        try:
            tqdm.write(("warning: " if warning else "") + record.getMessage(), file=stream)
            stream.flush()
        except BrokenPipeError:  # Nobody is reading, which is no reason to stop the work.
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def log_to_console() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # On Windows a pipe has a legacy code page.
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    logger.handlers = [_Console()]
    logger.setLevel(logging.INFO)
    logger.propagate = False
    for name in ("PIL", "tifffile"):  # We say what is wrong with a file, and name it.
        logging.getLogger(name).setLevel(logging.CRITICAL)


def hide_abandoned_io() -> None:
    """When one of Orbax's reads or writes fails, each of the others would print a traceback."""

    def report(event: Any) -> None:
        if str(event.exc_value) != "Event loop is closed":
            sys.__unraisablehook__(event)

    sys.unraisablehook = report
    for name in ("asyncio", "absl"):  # Orbax's threads outlive the call that failed.
        logging.getLogger(name).setLevel(logging.CRITICAL)
