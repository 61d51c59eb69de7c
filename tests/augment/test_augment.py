import functools

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from PIL import Image, ImageEnhance, ImageOps
from sklearn.datasets import load_sample_image

from adsh_prg.augment import geometry
from adsh_prg.augment.randaugment import OPERATIONS, all_at_once, one_by_one
from adsh_prg.augment.views import ImageViews

NAMES = tuple(OPERATIONS)


def affine(image, *coefficients):
    return image.transform(image.size, Image.Transform.AFFINE, coefficients)


PILLOW = {
    "identity": lambda image, s: image,
    "autocontrast": lambda image, s: ImageOps.autocontrast(image),
    "equalize": lambda image, s: ImageOps.equalize(image),
    "brightness": lambda image, s: ImageEnhance.Brightness(image).enhance(0.05 + 0.9 * s),
    "color": lambda image, s: ImageEnhance.Color(image).enhance(0.05 + 0.9 * s),
    "contrast": lambda image, s: ImageEnhance.Contrast(image).enhance(0.05 + 0.9 * s),
    "sharpness": lambda image, s: ImageEnhance.Sharpness(image).enhance(0.05 + 0.9 * s),
    "posterize": lambda image, s: ImageOps.posterize(image, int(4 + 4 * s)),
    "solarize": lambda image, s: ImageOps.solarize(image, 256 * s),
    "rotate": lambda image, s: image.rotate(60 * s - 30),
    "shear_x": lambda image, s: affine(image, 1, 0.6 * s - 0.3, 0, 0, 1, 0),
    "shear_y": lambda image, s: affine(image, 1, 0, 0, 0.6 * s - 0.3, 1, 0),
    "translate_x": lambda image, s: affine(image, 1, 0, (0.6 * s - 0.3) * image.width, 0, 1, 0),
    "translate_y": lambda image, s: affine(image, 1, 0, 0, 0, 1, (0.6 * s - 0.3) * image.height),
}


@functools.cache
def samples(shape):
    height, width, channels = shape
    photo = load_sample_image("china.jpg")[::5, ::5][:height, :width, :channels]
    noise = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    return np.stack([photo, noise, noise // 8 + 90, np.full(shape, 77, np.uint8)])


@functools.cache
def compiled(path):
    return jax.jit(functools.partial(path, NAMES))


@pytest.mark.parametrize("path", [one_by_one, all_at_once])
@pytest.mark.parametrize("shape", [(32, 32, 3), (19, 45, 1), (2, 5, 3)])
def test_every_operation_matches_pillow(shape, path):
    images = samples(shape)
    for name in NAMES:
        for strength in (0.0137, 0.3713, 0.6291, 0.9873):
            choices, strengths = np.full((4, 1), NAMES.index(name)), np.full((4, 1), strength)
            ours = np.asarray(compiled(path)(images, choices, strengths)).astype(int)
            pictures = [Image.fromarray(i[..., 0] if shape[2] == 1 else i) for i in images]
            theirs = np.reshape([PILLOW[name](p, strength) for p in pictures], ours.shape)
            if name in geometry.WARPS:
                # Pillow's fixed-point coordinates may round to the neighbouring pixel.
                assert (ours != theirs).mean() < 0.003, name
            else:
                exact = name in ("identity", "equalize", "posterize", "solarize")
                assert np.abs(ours - theirs).max() <= (0 if exact else 1), name
                assert (ours != theirs).mean() < 0.05, name


def test_both_paths_apply_several_operations_in_turn():
    images, rng = samples((32, 32, 3)), np.random.default_rng(1)
    choices = np.array([[NAMES.index(n) for n in ("solarize", "equalize", "posterize")]] * 4)
    strengths = rng.random((4, 3)).astype(np.float32)
    expected = [
        PILLOW["posterize"](ImageOps.equalize(PILLOW["solarize"](Image.fromarray(i), s[0])), s[2])
        for i, s in zip(images, strengths, strict=True)
    ]
    for path in (one_by_one, all_at_once):
        np.testing.assert_array_equal(compiled(path)(images, choices, strengths), expected)


def test_weak_views_are_exactly_the_crops_of_the_reflect_padded_image():
    image = samples((8, 16, 3))[1]
    padded = np.pad(image, ((1, 1), (2, 2), (0, 0)), "reflect")
    crops = [padded[y : y + 8, x : x + 16] for y in range(3) for x in range(5)]
    keys, batch = jax.random.split(jax.random.key(0), 400), np.stack([image] * 400)
    for flip, allowed in ((False, crops), (True, crops + [crop[:, ::-1] for crop in crops])):
        views = np.asarray(jax.jit(ImageViews(flip=flip).weak)(keys, batch))
        assert {view.tobytes() for view in views} == {crop.tobytes() for crop in allowed}


def test_cutout_paints_a_clipped_grey_square():
    image = samples((32, 32, 3))[0]
    expected = Image.fromarray(image)
    expected.paste((127, 127, 127), (7, 0, 13, 4))
    np.testing.assert_array_equal(geometry.cutout(image, jnp.array([1.0, 10.0]), 6.0), expected)


def test_cutout_reaches_half_the_side():
    views = ImageViews(num_operations=0)
    keys = jax.random.split(jax.random.key(0), 500)
    grey = jax.jit(views.strong)(keys, np.zeros((500, 32, 32, 1), np.uint8)) == 127
    sides = np.asarray(grey.any((2, 3)).sum(1))
    assert (sides.min(), sides.max()) == (0, 16)


def test_a_strong_view_depends_on_its_own_key_alone():
    images, keys = samples((19, 45, 1)), jax.random.split(jax.random.key(3), 4)
    strong = jax.jit(ImageViews().strong)
    views = strong(keys, images)
    chex.assert_trees_all_equal_shapes_and_dtypes(views, images)
    np.testing.assert_array_equal(strong(keys[::-1], images[::-1])[::-1], views)
    assert (strong(keys[::-1], images) != views).any()
