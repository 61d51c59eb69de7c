"""What a method is: a set of pure functions over its own state, in the style of Optax.

Shapes: K classes, U pool images in a global batch, N images in a pool pass.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp


class Info(NamedTuple):
    """The facts of a run that a method's factory may depend on."""

    num_classes: int
    pool_size: int
    label_counts: tuple[int, ...]
    batch_size: int
    pool_batch_size: int
    steps: int


class Targets(NamedTuple):
    """What the losses of one step are computed against."""

    probs: jax.Array  # [U, K] target distribution of each strong view
    weights: jax.Array  # [U] how much each one counts
    labeled_offset: jax.Array | float = 0.0  # [K] added to the logits in the labelled loss
    pool_offset: jax.Array | float = 0.0  # [K] added to the logits in the pool loss
    labeled_weight: jax.Array | float = 1.0  # factor on the labelled loss


class PoolScores(NamedTuple):
    """The live model's view of the pool, or of a random sample of it."""

    confidence: jax.Array  # [N] max p
    prediction: jax.Array  # [N] argmax p
    indices: jax.Array  # [N] positions in the pool


class Method(NamedTuple):
    """Chooses pseudo-labels and their weights. It sees global batches and no devices.

    Attributes:
        init: `() -> state`, any tree of arrays.
        update: `(state, weak_logits [U, K], indices [U], step) -> (state, Targets)`.
        refresh: `(state, PoolScores) -> state`, called on the schedule in `config.refresh`.
        diagnostics: `state -> {name: array}`. Scalars and [K] vectors are logged; the latest
            value of each matrix is kept in the run folder.
        uses_pool: If false, the step draws no pool image and U is 0.
    """

    init: Callable[[], Any]
    update: Callable[[Any, jax.Array, jax.Array, jax.Array], tuple[Any, Targets]]
    refresh: Callable[[Any, PoolScores], Any] | None = None
    diagnostics: Callable[[Any], dict[str, jax.Array]] | None = None
    uses_pool: bool = True


def hard_targets(labels: jax.Array, mask: jax.Array, num_classes: int) -> Targets:
    """One-hot targets that count fully where `mask` holds, and not at all elsewhere."""
    return Targets(jax.nn.one_hot(labels, num_classes), mask.astype(jnp.float32))
