"""The weak and the strong view of a batch, with one random key per example."""

import dataclasses

import chex
import jax
import jax.numpy as jnp

from adsh_prg.augment import geometry
from adsh_prg.augment.randaugment import OPERATIONS, randaugment


@dataclasses.dataclass(frozen=True)
class ImageViews:
    """FixMatch's views of uint8 images [B, H, W, 1 or 3]."""

    shift: float = 0.125  # largest shift, as a share of the side
    flip: bool = True
    operations: tuple[str, ...] = tuple(OPERATIONS)
    num_operations: int = 3
    cutout: float = 0.5  # largest side of the grey square, as a share of the shorter side

    def weak(self, keys: jax.Array, images: jax.Array) -> jax.Array:
        """Reflect-pad, crop and flip."""
        return self._shift_and_flip(_uniform(keys, 3), images)

    def strong(self, keys: jax.Array, images: jax.Array) -> jax.Array:
        """A weak view, then RandAugment, then cutout."""
        draws = _uniform(keys, 6 + 2 * self.num_operations)
        images = self._shift_and_flip(draws[:, :3], images)
        if self.num_operations:
            choices = (draws[:, 6::2] * len(self.operations)).astype(jnp.int32)
            images = randaugment(self.operations, images, choices, draws[:, 7::2])
        size = images.shape[1:3]
        centres, sides = draws[:, 3:5] * jnp.array(size), draws[:, 5] * self.cutout * min(size)
        return jax.vmap(geometry.cutout)(images, centres, sides)

    def _shift_and_flip(self, draws: jax.Array, images: jax.Array) -> jax.Array:
        chex.assert_shape(images, (len(draws), None, None, {1, 3}))
        chex.assert_type(images, jnp.uint8)
        reach = jnp.array([int(self.shift * side) for side in images.shape[1:3]])
        offsets = (draws[:, :2] * (2 * reach + 1)).astype(jnp.int32) - reach
        return jax.vmap(geometry.shift_and_flip)(images, offsets, (draws[:, 2] < 0.5) & self.flip)


def _uniform(keys: jax.Array, count: int) -> jax.Array:
    return jax.vmap(lambda key: jax.random.uniform(key, (count,), jnp.float32))(keys)
