"""How far a stage has come, and how long the rest will take."""

import time

import jax

from adsh_prg.progress import logger, progress_bar
from adsh_prg.training.loop import STEPS_IN_FLIGHT

_DAY = 24 * 3600
_UNTIMED_STEPS = 1 + STEPS_IN_FLIGHT  # The first compiles, and the next return at once.
_STEPS_TO_JUDGE = 10


class Countdown:
    """
    Args:
        later_work: That of the run's later stage, in steps of this one.
    """

    def __init__(self, steps: int, first_step: int, name: str = "", later_work: float = 0) -> None:
        self.steps, self.name = steps, name
        self.bar = progress_bar(steps, "step", first_step, name)
        self._first_step, self._later_work = first_step, later_work
        self._steps_here, self._timed_from = 0, 0.0

    def advance(self) -> None:
        self._steps_here += 1
        if self._steps_here == 1:
            self.bar.unpause()  # Compilation says nothing about the time that is left.
        if self._steps_here == _UNTIMED_STEPS:
            self._timed_from = time.monotonic()
        self.bar.update()
        if self._steps_here == _STEPS_TO_JUDGE and jax.default_backend() == "cpu":
            self._warn_of_days()

    @property
    def seconds_left(self) -> float | None:
        return self._steps_left * self._pace if self._steps_here > _UNTIMED_STEPS else None

    @property
    def _steps_left(self) -> int:
        return self.steps - self._first_step - self._steps_here

    @property
    def _pace(self) -> float:
        return (time.monotonic() - self._timed_from) / (self._steps_here - _UNTIMED_STEPS)

    def _warn_of_days(self) -> None:
        days = (self._steps_left + self._later_work) * self._pace / _DAY
        if days > 1:
            logger.warning(
                f"on this CPU the run will take about {days:,.1f} days. It suits an accelerator; "
                "--config=cifar10_fast is a recipe that takes a CPU about half an hour"
            )
