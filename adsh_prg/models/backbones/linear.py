"""Logistic regression, as the head on frozen features."""

import flax.linen as nn
import jax

from adsh_prg.models.network import Network, Outputs


class Linear(Network):
    """Its inputs get a squared length of K, so one rate and one penalty suit any K and size."""

    depth: int = 1
    width: int = 1

    @nn.compact
    def __call__(self, vectors: jax.Array, train: bool) -> Outputs:
        return self.head(vectors * (self.num_classes / vectors.shape[-1]) ** 0.5)
