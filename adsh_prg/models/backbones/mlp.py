"""A network for feature vectors, such as embeddings or table rows."""

import flax.linen as nn
import jax

from adsh_prg.models.network import HE_FAN_OUT, Network, Outputs


class Mlp(Network):
    """`depth` hidden layers of 128 times `width` units."""

    depth: int = 2
    width: int = 2

    @nn.compact
    def __call__(self, vectors: jax.Array, train: bool) -> Outputs:
        x = vectors.astype(self.dtype)
        for _ in range(self.depth):
            dense = nn.Dense(128 * self.width, False, self.dtype, kernel_init=HE_FAN_OUT)
            x = self.norm(dense(x), train)
        return self.head(x)
