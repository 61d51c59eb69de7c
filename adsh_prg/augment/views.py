"""The weak and the strong view of a batch, with one random key per example."""

import dataclasses
import functools

import chex
import jax
import jax.numpy as jnp

from adsh_prg.augment import geometry
from adsh_prg.augment.policies import POLICIES
from adsh_prg.augment.randaugment import randaugment

_ORDERS = {  # of the strong view's stages, by where the crop stands
    "first": ("crop", "operations", "cutout"),
    "between": ("operations", "crop", "cutout"),
    "last": ("operations", "cutout", "crop"),
}


@dataclasses.dataclass(frozen=True)
class ImageViews:
    """FixMatch's views of uint8 images [B, H, W, 1 or 3]."""

    shift: float = 0.125  # largest shift, as a share of the side
    flip: bool = True
    operations: tuple[str, ...] = ()  # by default all of the policy's
    num_operations: int = 3
    cutout: float = 0.5  # largest side of the square, as a share of the shorter side
    padding: str = "reflect"  # or "black"
    policy: str = "fixmatch"
    crop: str = "first"
    cutout_style: str = "grey"  # or "shifted", or "fixed"

    def weak(self, keys: jax.Array, images: jax.Array) -> jax.Array:
        """Pad, crop and flip."""
        return self._shift_and_flip(_uniform(keys, 3), images)

    def strong(self, keys: jax.Array, images: jax.Array) -> jax.Array:
        """A weak view, RandAugment and a cutout."""
        draws = _uniform(keys, 6 + 2 * self.num_operations)
        stages = {
            "crop": functools.partial(self._shift_and_flip, draws[:, :3]),
            "cutout": functools.partial(self._cut_out, draws[:, 3:5], draws[:, 5]),
            "operations": functools.partial(self._operate, draws[:, 6::2], draws[:, 7::2]),
        }
        for stage in _ORDERS[self.crop]:
            images = stages[stage](images)
        return images

    def _operate(self, choices: jax.Array, strengths: jax.Array, images: jax.Array) -> jax.Array:
        if not self.num_operations:
            return images
        policy = POLICIES[self.policy]
        operations = [policy[name] for name in self.operations or policy]
        choices = (choices * len(operations)).astype(jnp.int32)
        return randaugment(operations, images, choices, strengths)

    def _cut_out(self, places: jax.Array, shares: jax.Array, images: jax.Array) -> jax.Array:
        size = images.shape[1:3]
        if not self.cutout:
            return images
        if self.cutout_style == "fixed":
            side = int(self.cutout * min(size))
            return jax.vmap(geometry.fixed_cutout, (0, 0, None))(images, places, side)
        sides = shares * self.cutout * min(size)
        if self.cutout_style == "shifted":
            return jax.vmap(geometry.shifted_cutout)(images, places, sides)
        return jax.vmap(geometry.cutout)(images, places * jnp.array(size), sides)

    def _shift_and_flip(self, draws: jax.Array, images: jax.Array) -> jax.Array:
        chex.assert_shape(images, (len(draws), None, None, {1, 3}))
        chex.assert_type(images, jnp.uint8)
        reach = jnp.array([int(self.shift * side) for side in images.shape[1:3]])
        offsets = (draws[:, :2] * (2 * reach + 1)).astype(jnp.int32) - reach
        crop = functools.partial(geometry.shift_and_flip, padding=self.padding)
        return jax.vmap(crop)(images, offsets, (draws[:, 2] < 0.5) & self.flip)


def _uniform(keys: jax.Array, count: int) -> jax.Array:
    return jax.vmap(lambda key: jax.random.uniform(key, (count,), jnp.float32))(keys)
