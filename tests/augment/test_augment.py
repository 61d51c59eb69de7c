import functools

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageEnhance, ImageOps
from sklearn.datasets import load_sample_image

from adsh_prg.augment import geometry, lookup
from adsh_prg.augment.policies import POLICIES
from adsh_prg.augment.randaugment import all_at_once, one_by_one
from adsh_prg.augment.views import ImageViews

NAMES = tuple(POLICIES["fixmatch"])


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
def compiled(path, policy="fixmatch"):
    return jax.jit(functools.partial(path, list(POLICIES[policy].values())))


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


def test_the_adsh_authors_operations_match_pillow():
    def adsh(image, sign):
        brighter = Image.fromarray(np.minimum(np.asarray(image, int) + 14, 255).astype(np.uint8))
        enhancers = ("Brightness", "Color", "Contrast", "Sharpness")
        return {
            "autocontrast": ImageOps.autocontrast(image),
            "equalize": ImageOps.equalize(image),
            "invert": ImageOps.invert(image),
            **{
                name.lower(): getattr(ImageEnhance, name)(image).enhance(0.34) for name in enhancers
            },
            "posterize": ImageOps.posterize(image, 1),
            "solarize": ImageOps.solarize(image, 256 * 4 / 30),
            "solarize_add": ImageOps.solarize(brighter, 128),
            "rotate": image.rotate(4 * sign),
            "shear_x": affine(image, 1, 0.04 * sign, 0, 0, 1, 0),
            "shear_y": affine(image, 1, 0, 0, 0.04 * sign, 1, 0),
            "translate_x": affine(image, 1, 0, 40 / 3 * sign, 0, 1, 0),
            "translate_y": affine(image, 1, 0, 0, 0, 1, 40 / 3 * sign),
        }

    def ours(name, strength):
        choices = np.full((4, 1), list(POLICIES["adsh"]).index(name))
        return np.asarray(compiled(one_by_one, "adsh")(images, choices, np.full((4, 1), strength)))

    images = samples((32, 32, 3))
    for sign, strength in ((-1, 0.3), (1, 0.6)):
        for name, theirs in adsh(Image.fromarray(images[1]), sign).items():
            wrong = np.abs(ours(name, strength)[1].astype(int) - theirs) > 1
            assert wrong.mean() <= 0.035 * (name in geometry.WARPS), name
    assert (ours("small_cutout", 0.4)[3] != 77).all(-1).sum() == 36
    assert len(POLICIES["adsh"]) == 16


def test_the_prg_authors_cutout_is_pillows_rectangle():
    draws = np.random.default_rng(0).random((50, 3))
    cut = jax.vmap(geometry.shifted_cutout, (None, 0, 0))
    ours = np.asarray(cut(np.zeros((32, 32, 3), np.uint8), draws[:, :2], 16 * draws[:, 2]))
    for own, (row, column, share) in zip(ours, draws, strict=True):
        image, side = Image.new("RGB", (32, 32)), 16 * share
        x, y = (int(max(0, 1 + 31 * place - side / 2)) for place in (column, row))
        ImageDraw.Draw(image).rectangle((x, y, x + side, y + side), (125, 123, 114))
        np.testing.assert_array_equal(own, image)


@pytest.mark.parametrize(("crop", "hidden"), [("between", True), ("last", False)])
def test_black_padding_comes_before_or_after_the_cutout(crop, hidden):
    options = {"padding": "black", "num_operations": 0, "cutout_style": "fixed"}
    keys, white = jax.random.split(jax.random.key(0), 300), np.full((300, 32, 32, 1), 255, np.uint8)
    views = np.asarray(ImageViews(crop=crop, **options).strong(keys, white))
    black, painted = ((views == level).sum((1, 2, 3)) for level in (0, 123))
    borders = {1024 - (32 - y) * (32 - x) for y in range(5) for x in range(5)}
    assert (set(black.tolist()) != borders) == hidden
    assert painted.max() == 256


def test_the_products_that_a_tpu_uses_pick_the_same_values():
    image, rng = samples((19, 45, 3))[1], np.random.default_rng(0)
    rows, columns = (rng.integers(size, size=(19, 45)) for size in (19, 45))
    table = rng.permutation(256).astype(np.uint8)
    np.testing.assert_array_equal(lookup.table_product(table, image), table[image])
    np.testing.assert_array_equal(lookup.points_product(image, rows, columns), image[rows, columns])
    on_grid = lookup.grid_product(image, rows[:, 0], columns[0])
    np.testing.assert_array_equal(on_grid, image[np.ix_(rows[:, 0], columns[0])])
