"""Progress bars, shown only on a terminal and only while the library's logger is talking."""

import contextlib
import contextvars
import logging
import sys
import time
from collections.abc import Callable, Iterator

from tqdm import tqdm

logger = logging.getLogger("adsh_prg")
_SECONDS_PER_LINE = 15
# The `extra` of a warning that a new label may outdate. The page works those out for itself.
OF_LABELS = {"is_of_labels": True}
stage_listener = contextvars.ContextVar[Callable[[str], None] | None]("stages", default=None)


def announce(stage: str) -> None:
    """Tells whoever waits for this thread what it is busy with."""
    if listener := stage_listener.get():
        listener(stage)


def progress_bar(total: int, unit: str, initial: int = 0, description: str = "") -> tqdm:
    visible = sys.stderr.isatty() and logger.isEnabledFor(logging.INFO)
    return tqdm(
        desc=description,
        total=total,
        initial=initial,
        unit=unit,
        disable=not visible,
        dynamic_ncols=True,
        leave=False,
        smoothing=0.05,
    )


@contextlib.contextmanager
def reported(total: int, unit: str, description: str) -> Iterator[Callable[[int], None]]:
    """Gives a function that counts work as done. Where no bar shows, a line now and then does."""
    start = said = time.monotonic()
    done = 0

    def advance(count: int) -> None:
        nonlocal said, done
        done, now = done + count, time.monotonic()
        bar.update(count)
        announce(f"{description.capitalize()} {done:,} of {total:,}")
        if bar.disable and now - said >= _SECONDS_PER_LINE and done < total:
            left, said = duration((now - start) * (total - done) / done), now
            logger.info(f"{description}: {done:,} of {total:,} {unit}s, {left} left")

    with progress_bar(total, unit, description=description) as bar:
        yield advance


def duration(seconds: float) -> str:
    return tqdm.format_interval(seconds)
