"""A fixed whitening layer, then a few wide ones: the idea of cifar10-airbench (Jordan, 2024)."""

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import scipy.fft

from adsh_prg.models.convolution import Conv
from adsh_prg.models.network import Network, Outputs

_PATCH = 2


class WhitenedNet(Network):
    """Whitened 2 × 2 patches, then `depth` 3 × 3 convolutions in two stages.

    The stages have 32 and 64 times `width` channels. The first layer of each halves the image, and
    the others are residual.
    """

    depth: int = 3
    width: int = 1

    @nn.compact
    def __call__(self, images: jax.Array, train: bool) -> Outputs:
        x = self.norm(decorrelate_patches(images.astype(self.dtype), stride=_PATCH), train)
        early_layers = self.depth // 2
        for features, layers in ((32, early_layers), (64, self.depth - early_layers)):
            for layer in range(layers):
                if layer == 0:
                    x = self.norm(Conv(features * self.width, stride=2)(x), train)
                else:
                    x = x + self.norm(Conv(features * self.width)(x), train)
        return self.head(x)


def decorrelate_patches(images: jax.Array, stride: int) -> jax.Array:
    """Each patch's cosine transform over rows, columns and colours, once with each sign.

    In photos these components are nearly uncorrelated, so a BatchNorm after them whitens the
    patches, and nothing has to be fitted. With both signs, a ReLU loses none of them.
    """
    filters = cosine_filters(images.shape[-1])
    kernel = jnp.asarray(np.concatenate([filters, -filters], -1), images.dtype)
    layout = ("NHWC", "HWIO", "NHWC")
    return jax.lax.conv_general_dilated(
        images, kernel, (stride, stride), "SAME", dimension_numbers=layout
    )


def cosine_filters(colours: int) -> np.ndarray:
    """[2, 2, colours, components], which are orthonormal."""
    size = _PATCH**2 * colours
    impulses = np.eye(size).reshape(_PATCH, _PATCH, colours, size)
    return scipy.fft.idctn(impulses, axes=(0, 1, 2), norm="ortho")
