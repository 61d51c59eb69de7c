"""What the networks have in common."""

from collections.abc import Sequence
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np

from adsh_prg.models.batch_norm import NormAct

LEAKY_SLOPE = 0.1
EMBEDDING_STD = 0.02
HE_FAN_OUT = nn.initializers.variance_scaling(2, "fan_out", "normal")
_GLOROT = nn.initializers.variance_scaling(1, "fan_avg", "normal")

Outputs = tuple[jax.Array, jax.Array]  # logits [B, K] and features [B, D]


class Network(nn.Module):
    """Settings common to all networks. Parameters are float32 whatever the `dtype`."""

    num_classes: int
    dtype: Any = jnp.float32
    axis_name: str | None = None  # the mapped axis that batch statistics span

    def norm(
        self, x: jax.Array, train: bool, slope: float = LEAKY_SLOPE, name: str | None = None
    ) -> jax.Array:
        return NormAct(slope, self.axis_name, name=name)(x, train)

    def resized(self, images: jax.Array, shorter_side: int, multiple: int = 1) -> jax.Array:
        """A `shorter_side` of 0 keeps the size. Both sides become a multiple of `multiple`."""
        count, *sides, channels = images.shape
        scale = shorter_side / min(sides) or 1
        wanted = [multiple * max(1, round(side * scale / multiple)) for side in sides]
        if wanted == sides:
            return images
        return jax.image.resize(images, (count, *wanted, channels), "cubic")

    def head(self, features: jax.Array) -> Outputs:
        """Averages any spatial axes and maps to logits, in float32."""
        pooled = features.mean(tuple(range(1, features.ndim - 1)), dtype=jnp.float32)
        return nn.Dense(self.num_classes, kernel_init=_GLOROT, name="head")(pooled), pooled


def initial_variables(
    network: Network, input_shape: Sequence[int], rng: np.random.RandomState, head: str = "glorot"
) -> Any:
    """What `network.init` would draw: He-normal fan-out kernels and a Glorot-normal head.

    NumPy draws them, because compiling a generator for each kernel takes longer than the step.
    A "uniform" `head` is PyTorch's, within ±1 / √fan-in.
    """

    def draw(path: Any, leaf: jax.ShapeDtypeStruct) -> np.ndarray:
        layer, name = (key.key for key in path[-2:])
        if name.startswith("embedding_"):
            return rng.normal(0, EMBEDDING_STD, leaf.shape).astype(np.float32)
        if name != "kernel":
            return np.full(leaf.shape, name.startswith(("scale", "var")), np.float32)
        if layer == "head" and head == "uniform":
            return (rng.uniform(-1, 1, leaf.shape) / np.sqrt(len(leaf))).astype(np.float32)
        fan = sum(leaf.shape) if layer == "head" else leaf.size / leaf.shape[-2]
        return rng.normal(0, np.sqrt(2 / fan), leaf.shape).astype(np.float32)

    shapes = jax.eval_shape(
        lambda: network.init(jax.random.key(0), jnp.zeros((1, *input_shape)), False)
    )
    return jax.tree.map_with_path(draw, shapes)
