"""The global batch, as seen from one of the parts that a mapped axis splits it into."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax.flatten_util import ravel_pytree


class BatchAxis(NamedTuple):
    name: str | None  # None where the batch is whole

    @property
    def part(self) -> jax.Array | int:
        return jax.lax.axis_index(self.name) if self.name else 0

    def gather(self, part: jax.Array, axis: int = 0) -> jax.Array:
        if not (self.name and part.size):
            return part
        return jax.lax.all_gather(part, self.name, axis=axis, tiled=True)

    def mean(self, tree: Any) -> Any:
        """In one collective. Counters and other integers are taken to be alike in all parts."""
        if not self.name:
            return tree
        real = jax.tree.map(lambda x: x if jnp.issubdtype(x.dtype, jnp.floating) else None, tree)
        flat, restore = ravel_pytree(real)
        means = restore(jax.lax.pmean(flat, self.name))
        return jax.tree.map(lambda own, mean: own if mean is None else mean, tree, means)

    def example_keys(self, key: jax.Array, count: int) -> jax.Array:
        """A key for each of this part's examples, which does not depend on the number of parts."""
        return keys_at(key, self.part * count + jnp.arange(count))


def keys_at(key: jax.Array, positions: jax.Array) -> jax.Array:
    return jax.vmap(jax.random.fold_in, (None, 0))(key, positions)
