"""Operations that move or hide pixels, on one uint8 image of shape [H, W, C]."""

import jax
import jax.numpy as jnp

GREY = 127
WARPS = ("rotate", "shear_x", "shear_y", "translate_x", "translate_y")


def shift_and_flip(image: jax.Array, offsets: jax.Array, flip: jax.Array) -> jax.Array:
    """A crop of the reflect-padded image, `offsets` (rows, columns) from the centre."""
    height, width, _ = image.shape
    rows = _reflect(jnp.arange(height) + offsets[0], height)
    columns = _reflect(jnp.arange(width) + offsets[1], width)
    return _sample(image, rows[:, None], jnp.where(flip, columns[::-1], columns))


def warp(image: jax.Array, kind: jax.Array | int, amount: jax.Array) -> jax.Array:
    """Applies `WARPS[kind]` as Pillow does: nearest neighbour, with black outside the frame.

    `amount` is in degrees for a rotation and a share of the side for a translation.
    """
    height, width, _ = image.shape
    angle, shear_x, shear_y, move_x, move_y = jnp.where(jnp.arange(len(WARPS)) == kind, amount, 0)
    cos, sin = jnp.cos(jnp.radians(angle)), jnp.sin(jnp.radians(angle))
    y, x = jnp.arange(height)[:, None] + 0.5, jnp.arange(width) + 0.5
    # Pillow rotates about the centre but shears about the corner.
    across, down = x - width / 2, y - height / 2
    source_x = cos * across - sin * down + width * (0.5 + move_x) + shear_x * y
    source_y = sin * across + cos * down + height * (0.5 + move_y) + shear_y * x
    inside = (source_x >= 0) & (source_x < width) & (source_y >= 0) & (source_y < height)
    sampled = _sample(image, source_y.astype(jnp.int32), source_x.astype(jnp.int32))
    return jnp.where(inside[..., None], sampled, 0)


def cutout(image: jax.Array, centre: jax.Array, side: jax.Array) -> jax.Array:
    """Paints a grey square, given in pixels, which the frame may clip."""
    height, width, _ = image.shape
    rows = jnp.abs(jnp.arange(height) + 0.5 - centre[0]) < side / 2
    columns = jnp.abs(jnp.arange(width) + 0.5 - centre[1]) < side / 2
    return jnp.where((rows[:, None] & columns)[..., None], GREY, image)


def _reflect(positions: jax.Array, size: int) -> jax.Array:
    return size - 1 - jnp.abs(size - 1 - jnp.abs(positions))


def _sample(image: jax.Array, rows: jax.Array, columns: jax.Array) -> jax.Array:
    _, width, channels = image.shape
    return jnp.take(image.reshape(-1, channels), rows * width + columns, axis=0, mode="clip")
