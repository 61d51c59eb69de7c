"""Operations that move or hide pixels, on one uint8 image of shape [H, W, C]."""

import jax
import jax.numpy as jnp

from adsh_prg.augment import lookup

GREY = 127
WARPS = ("rotate", "shear_x", "shear_y", "translate_x", "translate_y")
_CIFAR_MEAN, _CIFAR_MEAN_LUMINANCE = (125, 123, 114), 123


def shift_and_flip(
    image: jax.Array, offsets: jax.Array, flip: jax.Array, padding: str = "reflect"
) -> jax.Array:
    """A crop of the padded image, `offsets` (rows, columns) from the centre."""
    height, width, _ = image.shape
    rows, columns = jnp.arange(height) + offsets[0], jnp.arange(width) + offsets[1]
    columns = jnp.where(flip, columns[::-1], columns)
    inner_rows, inner_columns = _reflect(rows, height), _reflect(columns, width)
    cropped = lookup.on_grid(image, inner_rows, inner_columns)
    if padding == "reflect":
        return cropped
    return jnp.where(_box(rows == inner_rows, columns == inner_columns), cropped, 0)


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
    sampled = lookup.at_points(image, source_y.astype(jnp.int32), source_x.astype(jnp.int32))
    return jnp.where(inside[..., None], sampled, 0)


def cutout(image: jax.Array, centre: jax.Array, side: jax.Array) -> jax.Array:
    """Paints a grey square, given in pixels, which the frame may clip."""
    height, width, _ = image.shape
    rows = jnp.abs(jnp.arange(height) + 0.5 - centre[0]) < side / 2
    columns = jnp.abs(jnp.arange(width) + 0.5 - centre[1]) < side / 2
    return jnp.where(_box(rows, columns), GREY, image)


def shifted_cutout(image: jax.Array, place: jax.Array, side: jax.Array | float) -> jax.Array:
    """The PRG authors' square, with `place` in [0, 1)².

    It moves inward at the top and the left, and like Pillow's rectangle includes its far edges.
    """
    centre = 1 + place * (jnp.array(image.shape[:2]) - 1)
    return _hidden(image, jnp.floor(jnp.maximum(0, centre - side / 2)), jnp.floor(side) + 1)


def fixed_cutout(image: jax.Array, place: jax.Array, side: int) -> jax.Array:
    """DeVries and Taylor's square about a pixel, with `place` in [0, 1)²."""
    return _hidden(image, jnp.floor(place * jnp.array(image.shape[:2])) - side // 2, side // 2 * 2)


def _hidden(image: jax.Array, corner: jax.Array, side: jax.Array | int) -> jax.Array:
    rows, columns = (jnp.arange(image.shape[axis]) - corner[axis] for axis in (0, 1))
    box = _box((rows >= 0) & (rows < side), (columns >= 0) & (columns < side))
    mean = _CIFAR_MEAN if image.shape[-1] == 3 else _CIFAR_MEAN_LUMINANCE
    return jnp.where(box, jnp.array(mean, jnp.uint8), image)


def _box(rows: jax.Array, columns: jax.Array) -> jax.Array:
    return (rows[:, None] & columns)[..., None]


def _reflect(positions: jax.Array, size: int) -> jax.Array:
    return size - 1 - jnp.abs(size - 1 - jnp.abs(positions))
