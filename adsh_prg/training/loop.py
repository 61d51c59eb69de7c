"""The one loop, from any step to the last. Both stages of a run go through it."""

import collections
import contextlib
from collections.abc import Callable
from typing import Any, NamedTuple

import jax

from adsh_prg.errors import Stopped
from adsh_prg.parallel.feed import Advance

STEPS_IN_FLIGHT = 2  # keeps the device busy, and a stop prompt


class Stage(NamedTuple):
    """What a loop trains. Its progress is any tree of arrays that has a `step`."""

    steps: int
    advance: Advance
    # `(progress, step) -> progress`, for work that is due before some of the steps.
    prepare: Callable[[Any, int], Any] = lambda progress, step: progress


class Observer:
    """What a loop does besides training. This one does nothing."""

    def between_steps(self, progress: Any, step: int) -> Any:
        """Also before the first step and after the last. It may empty the tally."""
        return progress

    def on_stop(self, progress: Any, step: int) -> None:
        pass

    def stepping(self, progress: Any) -> contextlib.AbstractContextManager[None]:
        return contextlib.nullcontext()


def run_stage(
    stage: Stage, progress: Any, first_step: int, observer: Observer, check_stop: Callable[[], None]
) -> Any:
    """Returns the last progress, or raises `Stopped`."""
    step = first_step
    in_flight: collections.deque[jax.Array] = collections.deque()
    while True:
        try:
            ready = observer.between_steps(progress, step)
            if step == stage.steps:
                return ready
            ready = stage.prepare(ready, step)
            check_stop()
        except Stopped:
            observer.on_stop(progress, step)
            raise
        with observer.stepping(ready):
            progress, finished = stage.advance(ready, step)
            in_flight.append(finished)
            # The first step compiles, and must be over before the clock starts.
            while len(in_flight) > (0 if step == first_step else STEPS_IN_FLIGHT):
                in_flight.popleft().block_until_ready()
        step += 1
