"""A network for feature vectors, such as embeddings or table rows."""

import flax.linen as nn
import jax

from adsh_prg.models.network import Network


class Mlp(Network):
    """`depth` hidden layers of 128 times `width` units."""

    depth: int = 2
    width: int = 2

    @nn.compact
    def __call__(self, vectors: jax.Array, train: bool) -> jax.Array:
        x = vectors.astype(self.dtype)
        for _ in range(self.depth):
            x = self.norm(nn.Dense(128 * self.width, use_bias=False, dtype=self.dtype)(x), train)
        return self.head(x)
