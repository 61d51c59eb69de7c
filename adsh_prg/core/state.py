"""What goes into a step and what comes out of it. Shapes: B labelled and U pool examples."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax

# Flax's collections by name, and optionally a `Normalization` under "normalization".
Variables = dict[str, Any]
View = Callable[[jax.Array, jax.Array], jax.Array]


class Views(NamedTuple):
    """Each is `(keys [B], inputs [B, ...]) -> inputs`. Any object with both will do."""

    weak: View
    strong: View


class TrainState(NamedTuple):
    """All that changes during a run, as one immutable tree of arrays."""

    step: jax.Array  # [] steps taken
    key: jax.Array  # [2] uint32; with the step, it decides all randomness
    live: Variables  # these learn, and score the pool
    average: Variables  # a moving average of the live parameters; these predict
    optimizer: Any
    method: Any
    frozen: Any = None  # the parameters that never learn, if `Learner.trains` leaves some out


class Batch(NamedTuple):
    inputs: Any  # [B, ...]
    labels: Any  # [B]
    pool_inputs: Any  # [U, ...]
    pool_indices: Any  # [U] positions in the pool
    pool_has_label: Any = None  # [U] whether each is among the labelled too; by default none is


class Report(NamedTuple):
    """What happened in one step, over the global batch."""

    loss: jax.Array  # [] with the method's weights, and its own loss
    labeled_loss: jax.Array  # []
    pool_loss: jax.Array  # []
    pseudo_labels: jax.Array  # [U]
    weights: jax.Array  # [U] how much each counted


def step_key(state: Any, stream: int) -> jax.Array:
    """A random stream's key for the next step of either stage's state."""
    key = jax.random.wrap_key_data(state.key, impl="threefry2x32")
    return jax.random.fold_in(jax.random.fold_in(key, stream), state.step)
