"""Progress bars, shown only on a terminal and only while the library's logger is talking."""

import logging
import sys

from tqdm import tqdm

logger = logging.getLogger("adsh_prg")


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


def duration(seconds: float) -> str:
    return tqdm.format_interval(seconds)
