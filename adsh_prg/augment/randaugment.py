"""The 14 RandAugment operations of FixMatch, chosen per image."""

import functools
from collections.abc import Callable, Sequence

import jax
import jax.numpy as jnp

from adsh_prg.augment import color, geometry

# Name -> the range of its amount.
OPERATIONS: dict[str, tuple[float, float]] = {
    "identity": (0, 0),
    "autocontrast": (0, 0),
    "equalize": (0, 0),
    "brightness": (0.05, 0.95),
    "color": (0.05, 0.95),
    "contrast": (0.05, 0.95),
    "sharpness": (0.05, 0.95),
    "posterize": (4, 7.999),
    "solarize": (0, 256),
    "rotate": (-30, 30),
    "shear_x": (-0.3, 0.3),
    "shear_y": (-0.3, 0.3),
    "translate_x": (-0.3, 0.3),
    "translate_y": (-0.3, 0.3),
}

_RECOLORINGS: dict[str, Callable[[jax.Array, jax.Array], jax.Array]] = {
    "identity": lambda image, amount: image,
    "autocontrast": lambda image, amount: color.autocontrast(image),
    "equalize": lambda image, amount: color.equalize(image),
    "brightness": color.brightness,
    "color": color.color,
    "contrast": color.contrast,
    "sharpness": color.sharpness,
    "posterize": color.posterize,
    "solarize": color.solarize,
}


def apply_operation(
    names: Sequence[str], image: jax.Array, choice: jax.Array, strength: jax.Array
) -> jax.Array:
    """Applies `names[choice]` to one image; `strength` in [0, 1) spans the operation's range."""
    low, high = jnp.array([OPERATIONS[name] for name in names], jnp.float32)[choice]
    recolorings = [name for name in _RECOLORINGS if name in names]
    # The warps share the last branch, so that a vectorised switch samples the image only once.
    slot = jnp.array([[*recolorings, *geometry.WARPS].index(name) for name in names])[choice]
    branches = [_RECOLORINGS[name] for name in recolorings]
    branches.append(lambda image, amount: geometry.warp(image, slot - len(recolorings), amount))
    return jax.lax.switch(slot, branches, image, low + strength * (high - low))


def randaugment(
    names: Sequence[str], images: jax.Array, choices: jax.Array, strengths: jax.Array
) -> jax.Array:
    """Applies R operations in turn to each of B images; `choices` and `strengths` are [B, R]."""
    return jax.lax.platform_dependent(
        images,
        choices,
        strengths,
        cpu=functools.partial(one_by_one, names),
        default=functools.partial(all_at_once, names),
    )


def one_by_one(
    names: Sequence[str], images: jax.Array, choices: jax.Array, strengths: jax.Array
) -> jax.Array:
    """Computes only the chosen operations. Branching is cheap on a CPU."""

    def augment(example: tuple[jax.Array, jax.Array, jax.Array]) -> jax.Array:
        image, *draws = example
        return jax.lax.scan(
            lambda image, draw: (apply_operation(names, image, *draw), None), image, draws
        )[0]

    return jax.lax.map(augment, (images, choices, strengths))


def all_at_once(
    names: Sequence[str], images: jax.Array, choices: jax.Array, strengths: jax.Array
) -> jax.Array:
    """Computes every branch and selects, in a few large kernels that suit an accelerator."""
    apply = jax.vmap(functools.partial(apply_operation, names))
    for choice, strength in zip(choices.T, strengths.T, strict=True):
        images = apply(images, choice, strength)
    return images
