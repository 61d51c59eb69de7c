"""The pmap around a step, fed from data on the devices or streamed from the host."""

import functools
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple

import jax
import numpy as np

from adsh_prg.parallel.devices import AXIS, local_share, replicate, shard

MAX_PLANNED_STEPS = 1024
PREFETCHED_STEPS = 2

# The state is donated, so the second result gives the host something to wait on.
Advance = Callable[[Any, int], tuple[Any, jax.Array]]
Draw = Callable[[int], Any]  # step -> the global batch's positions, as a tree of arrays


class Feed(NamedTuple):
    """Each way of feeding compiles the step once, for any number of `Draw`s."""

    step: Callable[[Any, Any], Any]  # (state, one device's batch) -> state, which has a `step`
    data: tuple[Any, ...]  # arrays with a row per example
    take: Callable[..., Any]  # (positions, *data) -> batch, on the host or on a device

    def resident(self, planned_steps: int) -> Callable[[Draw], Advance]:
        """Keeps the data on the devices, and sends several steps' draws at once."""
        data = replicate(tuple(array[:] for array in self.data))
        length = min(planned_steps, MAX_PLANNED_STEPS)

        def train_step(state: Any, data: tuple[jax.Array, ...], plan: Any) -> Any:
            positions = jax.tree.map(lambda part: part[state.step % length], plan)
            return self.step(state, self.take(positions, *data)), state.step

        mapped = jax.pmap(
            train_step, AXIS, in_axes=(None, None, 0), out_axes=None, donate_argnums=0
        )

        def following(draw: Draw) -> Advance:
            @functools.lru_cache(1)
            def plan(number: int) -> Any:
                steps = range(number * length, (number + 1) * length)
                shares = [_share(draw, step) for step in steps]
                return shard(jax.tree.map(lambda *parts: np.stack(parts, axis=1), *shares))

            return lambda state, step: mapped(state, data, plan(step // length))

        return following

    def streamed(self) -> Callable[[Draw], Advance]:
        """Reads this host's share of the next few batches in the background."""

        def train_step(state: Any, batch: Any) -> Any:
            return self.step(state, batch), state.step

        mapped = jax.pmap(train_step, AXIS, in_axes=(None, 0), out_axes=None, donate_argnums=0)

        def following(draw: Draw) -> Advance:
            reader = ThreadPoolExecutor(1)
            pending: dict[int, Future[Any]] = {}

            def read(step: int) -> Any:
                return shard(self.take(_share(draw, step), *self.data))

            def advance(state: Any, step: int) -> tuple[Any, jax.Array]:
                for upcoming in range(step, step + PREFETCHED_STEPS + 1):
                    if upcoming not in pending:
                        pending[upcoming] = reader.submit(read, upcoming)
                return mapped(state, pending.pop(step).result())

            return advance

        return following


def _share(draw: Draw, step: int) -> Any:
    return jax.tree.map(local_share, draw(step))
