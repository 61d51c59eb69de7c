"""A small network that learns in about a minute on a CPU."""

import flax.linen as nn
import jax

from adsh_prg.models.convolution import Conv
from adsh_prg.models.network import Network, Outputs


class ConvNet(Network):
    """`depth` 3 × 3 convolutions with 16, 32, 64, 64, ... times `width` channels.

    Each but the last halves the image while it is more than 4 pixels wide. The first leaves an
    image of up to 16 pixels whole.
    """

    depth: int = 4
    width: int = 1

    @nn.compact
    def __call__(self, images: jax.Array, train: bool) -> Outputs:
        x = images.astype(self.dtype)
        for layer in range(self.depth):
            halve = layer < self.depth - 1 and min(x.shape[1:3]) > (4 if layer else 16)
            features = 16 * self.width * 2 ** min(layer, 2)
            x = self.norm(Conv(features, stride=2 if halve else 1)(x), train)
        return self.head(x)
