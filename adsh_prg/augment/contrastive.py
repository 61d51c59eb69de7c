"""SimCLR's views (Chen et al., ICML 2020): a crop, a flip and a change of colours."""

import dataclasses
import math

import chex
import jax
import jax.numpy as jnp
import numpy as np

__all__ = ["ContrastiveViews"]

_WIDEST_RATIO = 4 / 3  # between a crop's shape and the image's
_RECOLORED_SHARE, _GREY_SHARE = 0.8, 0.2
_HUE_PER_JITTER = 0.25  # of a whole turn
# Luminance, and two axes of colour about which a change of hue turns.
_YIQ = np.array([[0.299, 0.587, 0.114], [0.596, -0.274, -0.322], [0.211, -0.523, 0.312]])


@dataclasses.dataclass(frozen=True)
class ContrastiveViews:
    """Random views of uint8 images [B, H, W, 1 or 3], with one random key per image.

    Attributes:
        least_area: A crop covers from this share of the image to all of it.
        scale: The view's sides, as a share of the image's. A smaller view costs less.
        jitter: Brightness, contrast and saturation change by up to this share, and the hue by up
            to a quarter of that share of a turn. With 0, no view loses its colours either.
        flip: Whether half of the views are mirrored.

    Example:
        >>> images = jnp.zeros((5, 32, 48, 1), jnp.uint8)
        >>> keys = jax.random.split(jax.random.key(0), 5)
        >>> ContrastiveViews(scale=0.75)(keys, images).shape
        (5, 24, 36, 1)
    """

    least_area: float = 0.3
    scale: float = 1.0
    jitter: float = 0.4
    flip: bool = True

    def __call__(self, keys: jax.Array, images: jax.Array) -> jax.Array:
        """Returns float32 images, with values from 0 to 255."""
        chex.assert_shape(images, (len(keys), None, None, {1, 3}))
        return jax.vmap(self._view)(keys, images.astype(jnp.float32))

    def _view(self, key: jax.Array, image: jax.Array) -> jax.Array:
        draws = jax.random.uniform(key, (11,), jnp.float32)
        view = self._cropped(image, *draws[:4])
        if self.flip:
            view = jnp.where(draws[4] < 0.5, view[:, ::-1], view)
        if self.jitter:
            changes = jnp.where(draws[5] < _RECOLORED_SHARE, self.jitter * (2 * draws[6:10] - 1), 0)
            brightness, contrast, saturation = 1 + changes[:3]
            saturation = jnp.where(draws[10] < _GREY_SHARE, 0, saturation)
            view = recolor(view, brightness, contrast, saturation, _HUE_PER_JITTER * changes[3])
        return view.clip(0, 255)

    def _cropped(
        self, image: jax.Array, size: jax.Array, shape: jax.Array, top: jax.Array, left: jax.Array
    ) -> jax.Array:
        """The other arguments are uniform in [0, 1)."""
        area = self.least_area + size * (1 - self.least_area)
        # A large crop can only be nearly of the image's own shape.
        ratio = jnp.minimum(_WIDEST_RATIO, 1 / area) ** (2 * shape - 1)
        sides = jnp.sqrt(jnp.stack([area / ratio, area * ratio]))
        height, width = (math.ceil(self.scale * side) for side in image.shape[:2])
        return crop(image, jnp.stack([top, left]) * (1 - sides), sides, (height, width))


def crop(image: jax.Array, corner: jax.Array, sides: jax.Array, size: tuple[int, int]) -> jax.Array:
    """A box, resized bilinearly to `size`. `corner` and `sides` [2] are shares of the image's."""
    zoom = jnp.array(size) / (sides * jnp.array(image.shape[:2]))
    shift = -corner / sides * jnp.array(size)
    return jax.image.scale_and_translate(
        image, (*size, image.shape[2]), (0, 1), zoom, shift, "linear"
    )


def recolor(
    image: jax.Array,
    brightness: jax.Array,
    contrast: jax.Array,
    saturation: jax.Array,
    hue: jax.Array,
) -> jax.Array:
    """Three factors, and a share of a turn. A grey image has neither saturation nor hue."""
    mean = image.mean((0, 1))
    if image.shape[-1] == 3:
        cos, sin = (saturation * wave(2 * math.pi * hue) for wave in (jnp.cos, jnp.sin))
        in_yiq = jnp.array([[1, 0, 0], [0, cos, -sin], [0, sin, cos]])
        with jax.default_matmul_precision("highest"):
            change, mean = np.linalg.inv(_YIQ) @ in_yiq @ _YIQ, _YIQ[0] @ mean
        # As a matrix product, so narrow a one would be slow.
        red, green, blue = (image[..., at, None] * change[:, at] for at in range(3))
        image = red + green + blue
    return brightness * (mean + contrast * (image - mean))
