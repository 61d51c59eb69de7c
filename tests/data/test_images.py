import struct
import zlib
from importlib import metadata
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import tifffile
from photos import write_images
from PIL import Image

from adsh_prg.data.images import files
from adsh_prg.data.images.depth import choose_window
from adsh_prg.data.images.files import UnreadableImage, window_for_files
from adsh_prg.data.images.frame import Frame


def read_image(path, frame):
    return files.read_image(path, frame).pixels


GREY = np.kron([[40, 200], [120, 255]], np.ones((8, 16))).astype(np.uint8)


def rotated_with_exif():
    exif = Image.Exif()
    exif[0x0112] = 6
    return Image.fromarray(GREY).transpose(Image.Transpose.ROTATE_90), {"exif": exif}


ENCODINGS = {
    "grey.PNG": lambda: (Image.fromarray(GREY), {}),
    "deep.png": lambda: (Image.fromarray(GREY.astype(np.uint16) * 257), {}),
    "deep.tiff": lambda: (Image.fromarray(GREY.astype(np.uint16) * 257), {}),
    "palette.png": lambda: (Image.fromarray(GREY).convert("RGB").quantize(4), {}),
    "alpha.png": lambda: (
        Image.fromarray(np.dstack([GREY * (GREY < 255), ~(GREY // 255 * 255)])),
        {},
    ),
    "cmyk.jpg": lambda: (Image.fromarray(GREY).convert("CMYK"), {"quality": 100}),
    "lossless.webp": lambda: (Image.fromarray(GREY), {"lossless": True}),
    "plain.bmp": lambda: (Image.fromarray(GREY), {}),
    "phone.avif": lambda: (Image.fromarray(GREY).convert("RGB"), {"quality": 100}),
    "turned.jpeg": rotated_with_exif,
    "turned.tif": rotated_with_exif,
}


@pytest.mark.parametrize("name", ENCODINGS)
def test_every_encoding_gives_the_same_picture(tmp_path, name):
    image, options = ENCODINGS[name]()
    image.save(tmp_path / name, **options)
    expected = np.dstack([GREY] * 3).astype(int)
    np.testing.assert_allclose(read_image(tmp_path / name, Frame(16, 32, 3)), expected, atol=2)


def test_heic_is_read_without_a_library_under_the_gpl():
    """The file is `GREY`, written by pillow-heif, since pi-heif only reads."""
    picture = read_image(Path(__file__).parents[1] / "recorded/grey.heic", Frame(16, 32, 3))
    np.testing.assert_allclose(picture, np.dstack([GREY] * 3).astype(int), atol=2)
    required = [name for name in metadata.requires("adsh_prg") if "heif" in name]
    assert [name.partition(">")[0] for name in required] == ["pi-heif"]
    assert not [file for file in metadata.files("pi-heif") if "x265" in file.name]


@pytest.mark.parametrize(("fit", "corner"), [("stretch", 90), ("pad", 0), ("crop", 255)])
def test_fitting_a_wide_image(tmp_path, fit, corner):
    pixels = np.full((10, 40), 255, np.uint8)
    pixels[:, :10] = 90
    Image.fromarray(pixels).save(tmp_path / "wide.png")
    assert read_image(tmp_path / "wide.png", Frame(10, 10, 1, fit))[0, 0, 0] == corner


def test_an_image_past_the_pixel_limit_is_refused_by_its_header(tmp_path):
    root = tmp_path
    content = bytearray((write_images(root, "a.png") / "a.png").read_bytes())
    content[16:24] = struct.pack(">II", 13_100, 13_100)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    (root / "a.png").write_bytes(content)
    with (
        pytest.warns(Image.DecompressionBombWarning),
        pytest.raises(UnreadableImage, match="limit"),
    ):
        read_image(root / "a.png", Frame(8, 8, 3))


COLOUR = np.dstack([GREY, 255 - GREY, GREY // 2])


def png(path, values):
    path.write_bytes(imagecodecs.png_encode(values.astype(np.uint16)))


def tiff(dtype, **options):
    return lambda path, values: tifffile.imwrite(path, values.astype(dtype), **options)


def planar(path, values):
    tiff("u2", photometric="rgb", planarconfig="separate")(path, values.transpose(2, 0, 1))


def turned(path, values):
    tiff("u2", extratags=[(274, "H", 1, 6)])(path, np.rot90(values))


DEEP = {  # how to save, the picture, and the values of black and white
    "10 bits": (png, GREY, (0, 1020)),
    "a narrow band": (png, GREY, (29_000, 29_510)),
    "12-bit colour": (png, COLOUR, (0, 4080)),
    "compressed colour": (tiff("u2", photometric="rgb", compression="lzw"), COLOUR, (0, 4080)),
    "planes": (planar, COLOUR, (0, 4080)),
    "big-endian": (tiff(">u2"), GREY, (0, 4080)),
    "signed bytes": (tiff("i1"), GREY, (-128, 127)),
    "signed": (tiff("i2"), GREY, (-1000, 1550)),
    "32 bits": (tiff("u4"), GREY, (3e9, 3e9 + 255)),
    "float": (tiff("f4"), GREY, (-0.01, 0.01)),
    "double": (tiff("f8"), GREY, (-0.01, 0.01)),
    "float colour": (tiff("f4", photometric="rgb"), COLOUR, (0, 1)),
    "turned": (turned, GREY, (0, 4080)),
    "white is zero": (lambda path, x: tiff("u2", photometric=0)(path, 65_535 - x), GREY, (0, 510)),
}


@pytest.mark.parametrize("kind", DEEP)
def test_deep_files_give_the_picture_through_their_window(tmp_path, kind):
    save, picture, (low, high) = DEEP[kind]
    save(tmp_path / "deep", low + picture * ((high - low) / 255))
    pixels = read_image(tmp_path / "deep", Frame(16, 32, 3, window=(low, high)))
    np.testing.assert_array_equal(pixels, np.broadcast_to(np.atleast_3d(picture), pixels.shape))


def test_one_window_keeps_levels_comparable_and_finds_a_few_deep_files(tmp_path):
    names = [f"{number}.png" for number in range(300)]
    write_images(tmp_path, *names)
    for name, level in zip(names[7:], (1000, 1000, 2000, 3000, 3000), strict=False):
        png(tmp_path / name, np.full((4, 4), level))
    frame = Frame(4, 4, 1, window=window_for_files(tmp_path, names))
    assert frame.window == (1000, 3000)
    assert [read_image(tmp_path / name, frame).max() for name in names[8:11]] == [0, 128, 255]


def test_hot_pixels_missing_values_and_one_odd_image_leave_the_window_alone():
    images = np.random.default_rng(0).uniform(100, 200, (20, 64, 64))
    images[:, 0, :2], images[3] = (65_535, np.nan), 60_000
    assert choose_window(images) == (100, 200)


@pytest.mark.parametrize("missing", [-9999, 65_535])
def test_a_level_that_means_no_data_does_not_stretch_the_window(missing):
    image = np.concatenate([np.linspace(20, 30, 4000), np.full(1000, missing)])
    assert choose_window([image] * 3) == pytest.approx((20, 30), abs=0.1)
