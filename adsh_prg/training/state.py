"""All that changes during a run, as one immutable tree of arrays."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from adsh_prg.methods import Targets
from adsh_prg.models.network import Network


class Normalization(NamedTuple):
    mean: jax.Array  # [C] of the raw inputs
    std: jax.Array  # [C]

    def __call__(self, inputs: jax.Array) -> jax.Array:
        return (inputs.astype(jnp.float32) - self.mean) / self.std

    def view(self, view: Callable[..., jax.Array], keys: jax.Array, inputs: jax.Array) -> jax.Array:
        """Images are augmented as pixels, and vectors in units of each feature's spread."""
        if inputs.ndim > 2:
            return view(keys, inputs)
        return view(keys, self(inputs)) * self.std + self.mean


class Weights(NamedTuple):
    """All that a network needs to map raw inputs to logits."""

    params: Any
    batch_stats: Any
    normalization: Normalization

    def logits(self, network: Network, inputs: jax.Array) -> jax.Array:
        variables = {"params": self.params, "batch_stats": self.batch_stats}
        return jnp.asarray(network.apply(variables, self.normalization(inputs), train=False))

    def training_pass(self, network: Network, inputs: jax.Array) -> tuple[jax.Array, Any]:
        """The logits under the batch's own statistics, and those statistics."""
        variables = {"params": self.params, "batch_stats": self.batch_stats}
        logits, changed = network.apply(
            variables, self.normalization(inputs), train=True, mutable=["batch_stats"]
        )
        return logits, changed["batch_stats"]


class Tally(NamedTuple):
    """Sums over the steps since the last log line. They never affect the weights."""

    steps: Any  # []
    losses: Any  # [3] total, labelled, pool
    proposed: Any  # [K] pseudo-labels of each class, accepted or not
    accepted: Any  # [K + 1, K] by true class (last row: unknown) and pseudo-label

    @classmethod
    def empty(cls, num_classes: int) -> "Tally":
        return cls(
            steps=np.zeros((), np.int32),
            losses=np.zeros(3, np.float32),
            proposed=np.zeros(num_classes, np.int32),
            accepted=np.zeros((num_classes + 1, num_classes), np.int32),
        )

    def add(self, losses: jax.Array, targets: Targets, truth: jax.Array) -> "Tally":
        labels = targets.probs.argmax(-1)
        return Tally(
            steps=self.steps + 1,
            losses=self.losses + losses,
            proposed=self.proposed.at[labels].add(1),
            accepted=self.accepted.at[truth, labels].add((targets.weights > 0).astype(jnp.int32)),
        )


class TrainState(NamedTuple):
    step: jax.Array  # [] steps taken
    seed: jax.Array  # [] data rather than a constant, so that all seeds share a compiled step
    live: Weights  # running statistics of weak views; these score the pool
    average: Weights  # statistics fitted to clean inputs before each use; these predict
    optimizer: Any
    method: Any
    tally: Tally
