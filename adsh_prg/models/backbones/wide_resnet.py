"""The pre-activation WideResNet (Zagoruyko and Komodakis, BMVC 2016), as FixMatch uses it."""

import flax.linen as nn
import jax

from adsh_prg.models.convolution import Conv
from adsh_prg.models.network import Network, Outputs


class WideResNet(Network):
    """WRN-`depth`-`width`, where the depth is 6n + 4."""

    depth: int = 28
    width: int = 2

    @nn.compact
    def __call__(self, images: jax.Array, train: bool) -> Outputs:
        x = Conv(16)(images.astype(self.dtype))
        for stage, features in enumerate((16, 32, 64)):
            for block in range((self.depth - 4) // 6):
                stride = 2 if stage > 0 and block == 0 else 1
                x = self.block(x, features * self.width, stride, train)
        return self.head(self.norm(x, train))

    def block(self, x: jax.Array, features: int, stride: int, train: bool) -> jax.Array:
        activated = self.norm(x, train)
        residual = Conv(features, stride=stride)(activated)
        residual = Conv(features)(self.norm(residual, train))
        if residual.shape != x.shape:
            x = Conv(features, size=1, stride=stride)(activated)
        return x + residual
