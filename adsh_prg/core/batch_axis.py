"""The global batch, as seen from one of the parts that a mapped axis splits it into."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp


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
        """Counters and other integers are taken to be alike in all parts."""

        def mean(leaf: jax.Array) -> jax.Array:
            is_real = jnp.issubdtype(leaf.dtype, jnp.floating)
            return jax.lax.pmean(leaf, self.name) if is_real else leaf

        return jax.tree.map(mean, tree) if self.name else tree

    def example_keys(self, key: jax.Array, count: int) -> jax.Array:
        """A key for each of this part's examples, which does not depend on the number of parts."""
        return keys_at(key, self.part * count + jnp.arange(count))


def keys_at(key: jax.Array, positions: jax.Array) -> jax.Array:
    return jax.vmap(jax.random.fold_in, (None, 0))(key, positions)
