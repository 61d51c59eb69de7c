import chex
import jax
import numpy as np
import pytest
from PIL import Image, ImageEnhance
from sklearn.datasets import load_sample_image

from adsh_prg.augment.contrastive import ContrastiveViews, crop, recolor

PHOTO = load_sample_image("flower.jpg")[100:340:10, 160:520:10]  # 24 × 36
KEYS = jax.random.split(jax.random.key(0), 400)


def views_of(image, **options):
    batch = np.broadcast_to(image, (len(KEYS), *image.shape))
    return np.asarray(jax.jit(ContrastiveViews(**options))(KEYS, batch))


@pytest.mark.parametrize("size", [(24, 36), (6, 9)])
def test_a_crop_is_pillows(size):
    found = crop(np.float32(PHOTO), np.array([0.25, 0.1]), np.array([0.5, 0.75]), size)
    box = 0.1 * 36, 0.25 * 24, 0.85 * 36, 0.75 * 24
    expected = Image.fromarray(PHOTO).resize(size[::-1], Image.Resampling.BILINEAR, box)
    np.testing.assert_allclose(found, expected, atol=1.1)


@pytest.mark.parametrize(
    ("enhancer", "factors"),
    [("Brightness", (0.7, 1, 1)), ("Contrast", (1, 0.7, 1)), ("Color", (1, 1, 0.7))],
)
def test_each_colour_factor_is_pillows(enhancer, factors):
    expected = getattr(ImageEnhance, enhancer)(Image.fromarray(PHOTO)).enhance(0.7)
    np.testing.assert_allclose(recolor(np.float32(PHOTO), *factors, 0), expected, atol=1.5)


def test_half_a_turn_of_hue_mirrors_each_colour_about_its_luminance():
    luminance = (PHOTO @ [0.299, 0.587, 0.114])[..., None]
    turned = recolor(np.float32(PHOTO), 1, 1, 1, 0.5)
    np.testing.assert_allclose(turned, 2 * luminance - PHOTO, atol=0.01)


@pytest.mark.parametrize("channels", [1, 3])
def test_views_of_an_oblong_image_differ_and_stay_in_range(channels):
    views = views_of(PHOTO[..., :channels], scale=0.5)
    chex.assert_shape(views, (400, 12, 18, channels))
    assert views.min() >= 0
    assert views.max() == 255
    assert len(np.unique(views, axis=0)) == 400
    is_grey = np.ptp(views, axis=-1).max((1, 2)) < 0.01
    assert is_grey.mean() == pytest.approx(0.2 if channels == 3 else 1, abs=0.05)


@pytest.mark.parametrize(("flip", "mirrored"), [(True, 0.5), (False, 0)])
def test_crops_lie_inside_cover_the_stated_area_and_flip_only_if_asked(flip, mirrored):
    rows, columns = np.mgrid[:40, :60]
    places = np.uint8(np.stack([rows, columns, 0 * rows + 200], -1))
    views = views_of(places, least_area=0.25, jitter=0, flip=flip)
    np.testing.assert_allclose(views[..., 2], 200, atol=1e-3)
    spans = views[:, -1, -1, :2] - views[:, 0, 0, :2]
    assert np.mean(spans[:, 1] < 0) == pytest.approx(mirrored, abs=0.15 * mirrored)
    height, width = (np.abs(spans) / [39, 59]).T
    quartiles = np.quantile(height * width, [0, 0.5, 1])
    np.testing.assert_allclose(quartiles, [0.25, 0.625, 1], atol=0.04)
    assert np.abs(np.log(height / width)).max() == pytest.approx(np.log(4 / 3), abs=0.02)
