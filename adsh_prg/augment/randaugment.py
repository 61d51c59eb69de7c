"""RandAugment (Cubuk et al., NeurIPS 2020): operations that are chosen per image."""

import functools
from collections.abc import Callable, Sequence

import jax
import jax.numpy as jnp

from adsh_prg.augment import color, geometry
from adsh_prg.augment.policies import Operation


def _small_cutout(image: jax.Array, amount: jax.Array) -> jax.Array:
    """The high and the low digits of `amount` give the row and the column."""
    place = jnp.stack([amount, amount * 1024 % 1])
    return geometry.shifted_cutout(image, place, min(image.shape[:2]) / 6)


_IN_PLACE: dict[str, Callable[[jax.Array, jax.Array], jax.Array]] = {
    "identity": lambda image, amount: image,
    "autocontrast": lambda image, amount: color.autocontrast(image),
    "equalize": lambda image, amount: color.equalize(image),
    "brightness": color.brightness,
    "color": color.color,
    "contrast": color.contrast,
    "sharpness": color.sharpness,
    "posterize": color.posterize,
    "solarize": color.solarize,
    "solarize_add": color.solarize_add,
    "invert": lambda image, amount: 255 - image,
    "small_cutout": _small_cutout,
}


def apply_operation(
    operations: Sequence[Operation], image: jax.Array, choice: jax.Array, strength: jax.Array
) -> jax.Array:
    """Applies `operations[choice]` to one image; `strength` in [0, 1) spans its range."""
    names = [operation.name for operation in operations]
    low, high, ends_only = jnp.array([amounts for _, *amounts in operations], jnp.float32)[choice]
    strength = jnp.where(ends_only, jnp.round(strength), strength)
    in_place = [name for name in _IN_PLACE if name in names]
    # The warps share the last branch, so that a vectorised switch samples the image only once.
    slot = jnp.array([[*in_place, *geometry.WARPS].index(name) for name in names])[choice]
    branches = [_IN_PLACE[name] for name in in_place]
    branches.append(lambda image, amount: geometry.warp(image, slot - len(in_place), amount))
    return jax.lax.switch(slot, branches, image, low + strength * (high - low))


def randaugment(
    operations: Sequence[Operation], images: jax.Array, choices: jax.Array, strengths: jax.Array
) -> jax.Array:
    """Applies R operations in turn to each of B images; `choices` and `strengths` are [B, R]."""
    return jax.lax.platform_dependent(
        images,
        choices,
        strengths,
        cpu=functools.partial(one_by_one, operations),
        default=functools.partial(all_at_once, operations),
    )


def one_by_one(
    operations: Sequence[Operation], images: jax.Array, choices: jax.Array, strengths: jax.Array
) -> jax.Array:
    """Computes only the chosen operations. Branching is cheap on a CPU."""

    def augment(example: tuple[jax.Array, jax.Array, jax.Array]) -> jax.Array:
        image, *draws = example
        return jax.lax.scan(
            lambda image, draw: (apply_operation(operations, image, *draw), None), image, draws
        )[0]

    return jax.lax.map(augment, (images, choices, strengths))


def all_at_once(
    operations: Sequence[Operation], images: jax.Array, choices: jax.Array, strengths: jax.Array
) -> jax.Array:
    """Computes every branch and selects, in a few large kernels that suit an accelerator."""
    apply = jax.vmap(functools.partial(apply_operation, operations))
    for choice, strength in zip(choices.T, strengths.T, strict=True):
        images = apply(images, choice, strength)
    return images
