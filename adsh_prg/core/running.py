"""Moving averages of weights and of batch statistics."""

from typing import Any

import jax
import jax.numpy as jnp

from adsh_prg.core.state import Variables


def with_collections(
    variables: Variables, collections: Variables, bn_momentum: float, taken: jax.Array
) -> Variables:
    """Takes over what the training pass of step number `taken`, from 1, has left."""
    moved = {**variables, **collections}
    if bn_momentum and "batch_stats" in moved:
        # The rate starts at 1, so that the initial values do not linger in a short run.
        rate = (1 - bn_momentum) / (1 - bn_momentum ** taken.astype(jnp.float32))
        new, old = moved["batch_stats"], variables["batch_stats"]
        moved["batch_stats"] = towards(new, old, jnp.minimum(rate, 1))
    return moved


def towards(new: Any, old: Any, rate: jax.Array) -> Any:
    """Unlike `optax.incremental_update`, it leaves a frozen value exactly as it is."""
    return jax.tree.map(lambda new, old: (old + rate * (new - old)).astype(old.dtype), new, old)
