"""The small network on top of the features, whose outputs a contrastive loss compares."""

import flax.linen as nn
import jax

from adsh_prg.models.heads import unit

_WIDENING, _MOST_HIDDEN = 4, 2048


class Projector(nn.Module):
    """Features [N, D] to unit vectors [N, outputs].

    Its hidden layer is normalised over the N examples that it is given, so it keeps no statistics.
    """

    outputs: int = 128

    @nn.compact
    def __call__(self, features: jax.Array) -> jax.Array:
        size = min(_WIDENING * features.shape[1], _MOST_HIDDEN)
        hidden = nn.Dense(size, use_bias=False)(features.astype("float32"))
        hidden = nn.relu(nn.LayerNorm(reduction_axes=0)(hidden))
        return unit(nn.Dense(self.outputs)(hidden))
