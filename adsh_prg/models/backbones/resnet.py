"""ResNet (He et al., CVPR 2016), with the stride on the 3 × 3 convolution of a bottleneck."""

import flax.linen as nn
import jax

from adsh_prg.models.convolution import Conv
from adsh_prg.models.network import Network, Outputs

BLOCKS = {18: (2, 2, 2, 2), 34: (3, 4, 6, 3), 50: (3, 4, 6, 3)}  # by depth
_RELU, _LINEAR = 0.0, 1.0  # slopes


class ResNet(Network):
    """ResNet-18, -34 or -50, with 64 times `width` channels in its first stage."""

    depth: int = 18
    width: int = 1
    input_size: int = 0  # the shorter side is resized to this; 0 leaves images as they are
    frozen_stages: int = 0  # these and the stem below them get no gradient
    fixed_statistics: bool = False  # BatchNorm keeps its statistics in training too

    @property
    def feature_size(self) -> int:
        return 512 * self.width * (4 if self.depth >= 50 else 1)

    @property
    def frozen_layers(self) -> tuple[str, ...]:
        """How the names of the frozen layers start."""
        stages = tuple(f"layer{stage + 1}_" for stage in range(self.frozen_stages))
        return stages and ("conv1", "bn1", *stages)

    @nn.compact
    def __call__(self, images: jax.Array, train: bool) -> Outputs:
        train = train and not self.fixed_statistics
        x = self.resized(images, self.input_size).astype(self.dtype)
        x = Conv(64 * self.width, 7, 2, name="conv1")(x)
        x = self.norm(x, train, _RELU, "bn1")
        x = nn.max_pool(x, (3, 3), (2, 2), ((1, 1), (1, 1)))
        for stage, blocks in enumerate(BLOCKS[self.depth]):
            for block in range(blocks):
                stride = 2 if stage > 0 and block == 0 else 1
                features = 64 * self.width * 2**stage
                x = self.block(x, features, stride, train, f"layer{stage + 1}_{block}")
            if stage + 1 == self.frozen_stages:
                x = jax.lax.stop_gradient(x)
        return self.head(x)

    def block(self, x: jax.Array, features: int, stride: int, train: bool, name: str) -> jax.Array:
        layers = [(features, 3, stride), (features, 3, 1)]
        if self.depth >= 50:
            layers = [(features, 1, 1), (features, 3, stride), (4 * features, 1, 1)]
        residual = x
        for number, layer in enumerate(layers, 1):
            residual = Conv(*layer, name=f"{name}_conv{number}")(residual)
            slope = _RELU if number < len(layers) else _LINEAR
            residual = self.norm(residual, train, slope, f"{name}_bn{number}")
        if residual.shape != x.shape:
            x = Conv(residual.shape[-1], 1, stride, name=f"{name}_downsample_0")(x)
            x = self.norm(x, train, _LINEAR, f"{name}_downsample_1")
        return nn.relu(x + residual)
