"""Brings batches to the step: gathered from data on the device, or streamed from the host."""

import functools
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple

import jax
import numpy as np

from adsh_prg.data.dataset import Examples
from adsh_prg.data.protocols import Split
from adsh_prg.data.sampler import Sampler
from adsh_prg.training.devices import AXIS, local_share, replicate, shard
from adsh_prg.training.state import TrainState
from adsh_prg.training.step import Batch, Learner

MAX_PLANNED_STEPS = 1024
PREFETCHED_STEPS = 2

Advance = Callable[[TrainState, int], tuple[TrainState, jax.Array]]


class Draw(NamedTuple):
    """The examples of one step, as [local devices, examples per device]."""

    labeled_rows: Any  # positions in the training set
    pool_rows: Any  # positions in the training set
    pool_indices: Any  # positions in the pool

    def batch(self, inputs: Any, labels: Any) -> Batch:
        return Batch(
            inputs[self.labeled_rows],
            labels[self.labeled_rows],
            inputs[self.pool_rows],
            self.pool_indices,
            labels[self.pool_rows],
        )


def make_draw(split: Split, labeled: Sampler, pool: Sampler, step: int) -> Draw:
    indices = pool(step)
    chosen = (split.labeled[labeled(step)], split.pool[indices], indices)
    return Draw(*(local_share(part.astype(np.int32)) for part in chosen))


@functools.lru_cache(8)
def resident_step(learner: Learner) -> Any:
    """`(state, inputs, labels, plan) -> (state, step)`, where a plan stacks several steps' draws.

    The state is donated, so the second result gives the host something to wait on.
    """

    def train_step(state: TrainState, inputs: jax.Array, labels: jax.Array, plan: Draw) -> Any:
        draw = Draw(*(part[state.step % len(part)] for part in plan))
        return learner.step(state, draw.batch(inputs, labels)), state.step

    return jax.pmap(
        train_step, AXIS, in_axes=(None, None, None, 0), out_axes=None, donate_argnums=0
    )


@functools.lru_cache(8)
def streamed_step(learner: Learner) -> Any:
    """`(state, batch) -> (state, step)`."""

    def train_step(state: TrainState, batch: Batch) -> Any:
        return learner.step(state, batch), state.step

    return jax.pmap(train_step, AXIS, in_axes=(None, 0), out_axes=None, donate_argnums=0)


def resident(
    learner: Learner, examples: Examples, draw: Callable[[int], Draw], log_every: int
) -> Advance:
    """Keeps the data on the device, and sends a whole log interval's draws at once."""
    data = replicate((examples.inputs[:], examples.labels))
    length = min(log_every, MAX_PLANNED_STEPS)

    @functools.lru_cache(1)
    def plan(number: int) -> Draw:
        draws = [draw(step) for step in range(number * length, (number + 1) * length)]
        return shard(jax.tree.map(lambda *parts: np.stack(parts, axis=1), *draws))

    train_step = resident_step(learner)
    return lambda state, step: train_step(state, *data, plan(step // length))


def streamed(learner: Learner, examples: Examples, draw: Callable[[int], Draw]) -> Advance:
    """Reads this host's share of the next few batches in the background."""
    reader = ThreadPoolExecutor(1)
    pending: dict[int, Future[Batch]] = {}
    train_step = streamed_step(learner)

    def read(step: int) -> Batch:
        return shard(draw(step).batch(examples.inputs, examples.labels))

    def advance(state: TrainState, step: int) -> tuple[TrainState, jax.Array]:
        for upcoming in range(step, step + PREFETCHED_STEPS + 1):
            if upcoming not in pending:
                pending[upcoming] = reader.submit(read, upcoming)
        return train_step(state, pending.pop(step).result())

    return advance
