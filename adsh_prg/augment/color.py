"""Pillow's colour operations, on one uint8 image of shape [H, W, 1 or 3]."""

import jax
import jax.numpy as jnp

from adsh_prg.augment import lookup


def autocontrast(image: jax.Array) -> jax.Array:
    """Stretches each channel to the full range."""
    low = image.min((0, 1)).astype(jnp.float32)
    span = image.max((0, 1)) - low
    # The half keeps whole quotients from being truncated to the integer below.
    stretched = ((image - low) * 255 + 0.5) / jnp.maximum(span, 1)
    return jnp.where(span > 0, stretched.astype(jnp.uint8), image)


def equalize(image: jax.Array) -> jax.Array:
    """Flattens each channel's histogram."""
    return jax.vmap(_equalize_channel, in_axes=-1, out_axes=-1)(image)


def _equalize_channel(channel: jax.Array) -> jax.Array:
    counts = _histogram(channel.ravel())
    step = (channel.size - counts[channel.max()]) // 255
    below = jnp.cumsum(counts) - counts
    table = jnp.minimum((below + step // 2) // jnp.maximum(step, 1), 255).astype(jnp.uint8)
    return jnp.where(step > 0, lookup.in_table(table, channel), channel)


def _histogram(values: jax.Array) -> jax.Array:
    """256 bins as a product of one-hot high and low nibbles: accelerators scatter slowly."""
    high = jax.nn.one_hot(values >> 4, 16, dtype=jnp.bfloat16, axis=0)
    low = jax.nn.one_hot(values & 15, 16, dtype=jnp.bfloat16)
    return jnp.dot(high, low, preferred_element_type=jnp.float32).ravel().astype(jnp.int32)


def brightness(image: jax.Array, factor: jax.Array) -> jax.Array:
    return _blend(0, image, factor)


def color(image: jax.Array, factor: jax.Array) -> jax.Array:
    return _blend(_luminance(image), image, factor)


def contrast(image: jax.Array, factor: jax.Array) -> jax.Array:
    grey = _luminance(image)
    return _blend((grey.sum() + grey.size // 2) // grey.size, image, factor)


def sharpness(image: jax.Array, factor: jax.Array) -> jax.Array:
    if min(image.shape[:2]) < 3:
        return image
    pixels = image.astype(jnp.int32)
    rows = pixels[:-2] + pixels[1:-1] + pixels[2:]
    weighted = rows[:, :-2] + rows[:, 1:-1] + rows[:, 2:] + 4 * pixels[1:-1, 1:-1]
    smoothed = pixels.at[1:-1, 1:-1].set((weighted + 6) // 13)
    return _blend(smoothed, image, factor)


def posterize(image: jax.Array, bits: jax.Array) -> jax.Array:
    """Keeps the highest floor(`bits`) bits."""
    dropped = 8 - jnp.asarray(bits).astype(jnp.uint8)
    return image >> dropped << dropped


def solarize(image: jax.Array, threshold: jax.Array) -> jax.Array:
    return jnp.where(image.astype(jnp.float32) < threshold, image, 255 - image)


def solarize_add(image: jax.Array, addition: jax.Array) -> jax.Array:
    """Brightens, and then inverts the upper half of the levels."""
    return solarize(jnp.minimum(image + addition, 255).astype(jnp.uint8), jnp.float32(128))


def _luminance(image: jax.Array) -> jax.Array:
    pixels = image.astype(jnp.int32)
    if image.shape[-1] == 1:
        return pixels
    red, green, blue = jnp.split(pixels, 3, -1)
    return (19595 * red + 38470 * green + 7471 * blue + 0x8000) >> 16


def _blend(base: jax.Array | int, image: jax.Array, factor: jax.Array) -> jax.Array:
    return jnp.clip(base + factor * (image.astype(jnp.float32) - base), 0, 255).astype(jnp.uint8)
