"""Times the steps, without compilation, evaluation and checkpoints."""

import contextlib
import dataclasses
import time
from collections.abc import Iterator
from typing import Any


@dataclasses.dataclass
class Timing:
    steps: int = 0
    seconds: float = 0.0

    @property
    def steps_per_second(self) -> float | None:
        return self.steps / self.seconds if self.steps else None


class Stopwatch:
    def __init__(self, timing: Timing) -> None:
        self.timing, self._started = timing, time.perf_counter()
        self._compiled: set[str] = set()

    def count_step(self) -> None:
        if "step" in self._compiled:
            self.timing.steps += 1

    @contextlib.contextmanager
    def paused(self, progress: Any) -> Iterator[None]:
        progress.step.block_until_ready()
        if self.timing.steps:
            self.timing.seconds += time.perf_counter() - self._started
        try:
            yield
        finally:
            self._started = time.perf_counter()

    @contextlib.contextmanager
    def paused_once(self, program: str, progress: Any) -> Iterator[None]:
        """A program's first call compiles it."""
        with contextlib.nullcontext() if program in self._compiled else self.paused(progress):
            yield
        self._compiled.add(program)
