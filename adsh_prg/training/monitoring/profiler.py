"""`--profile`: a JAX trace of a few steps, after those that compile."""

import contextlib
from pathlib import Path

import jax

from adsh_prg.progress import logger

_FIRST, _LAST = 1, 4  # counted from where this process started


class Profiler:
    def __init__(self, folder: Path, wanted: bool) -> None:
        self.is_active = wanted and jax.process_index() == 0
        self._folder, self._steps, self._trace = folder, 0, contextlib.ExitStack()

    def after_step(self) -> None:
        """Call it once the device has finished the step."""
        self._steps += 1
        if self._steps == _FIRST:
            self._trace.callback(logger.info, f"Wrote a trace to {self._folder}")
            self._trace.enter_context(jax.profiler.trace(self._folder))
        elif self._steps == _LAST:
            self.close()

    def close(self) -> None:
        self.is_active = False
        self._trace.close()
