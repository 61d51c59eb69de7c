"""Pictures that viewers show and Pillow refuses, and files that are no pictures."""

import io
import struct

import numpy as np
import pytest
import tifffile
from photos import load, pixels_of, write_images
from PIL import Image, ImageFile, PngImagePlugin

from adsh_prg.data.images.files import UnreadableImage, framed, read_image, read_preview
from adsh_prg.data.images.frame import Frame

NOISE = np.random.default_rng(0).integers(0, 256, (256, 256, 3), np.uint8)
FRAME = Frame(256, 256, 3)
# Turn by a quarter, and a resolution as text.
TAGS = struct.pack("<HHII", 274, 3, 1, 6) + struct.pack("<HHI4s", 282, 2, 3, b"72")
MISTYPED = b"Exif\0\0II*\0" + struct.pack("<IH", 8, 2) + TAGS + bytes(4)


def encoded(kind, mode="RGB", **options):
    Image.fromarray(NOISE).convert(mode).save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def decoded(content):
    return np.asarray(Image.open(io.BytesIO(content)).convert("RGB"))


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "file").write_bytes(content)
        return read_image(tmp_path / "file", FRAME).pixels

    return read


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"mode": "CMYK"}, {"mode": "L"}])
def test_a_jpeg_may_lack_its_end_but_no_more_than_a_sliver(read, options):
    whole = encoded("JPEG", **options)
    np.testing.assert_array_equal(read(whole[:-2]), decoded(whole))
    np.testing.assert_array_equal(read(whole[:-200])[:224], decoded(whole)[:224])
    for share in (0.1, 0.6):
        with pytest.raises(UnreadableImage, match="cut short"):
            read(whole[: int(share * len(whole))])
    assert not ImageFile.LOAD_TRUNCATED_IMAGES


@pytest.mark.parametrize(("kind", "share"), [("JPEG", 0.95), ("PNG", 0.9), ("WEBP", 0.9)])
def test_a_file_that_lacks_a_strip_is_unreadable(read, kind, share):
    whole = encoded(kind)
    with pytest.raises(UnreadableImage):
        read(whole[: int(share * len(whole))])


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
def test_a_picture_with_a_mistyped_tag_is_still_turned(read, kind, tmp_path):
    content = encoded(kind, exif=MISTYPED)
    expected = np.rot90(decoded(encoded(kind)), -1)
    np.testing.assert_array_equal(read(content), expected)
    np.testing.assert_array_equal(read_preview(tmp_path / "file", (), 256), expected)
    np.testing.assert_array_equal(framed(Image.open(io.BytesIO(content)), FRAME), expected)


def test_bad_or_large_metadata_is_passed_over(read):
    limit = PngImagePlugin.MAX_TEXT_CHUNK
    np.testing.assert_array_equal(read(encoded("PNG", icc_profile=bytes(2 * limit))), NOISE)
    assert limit == PngImagePlugin.MAX_TEXT_CHUNK
    wrong_checksum = encoded("PNG", dpi=(72, 72)).replace(b"pHYs\0", b"pHYs\1")
    np.testing.assert_array_equal(read(wrong_checksum), NOISE)
    jpeg = encoded("JPEG")
    short_profile = jpeg[:2] + b"\xff\xe2\0\x0eICC_PROFILE\0" + jpeg[2:]
    np.testing.assert_array_equal(read(short_profile), decoded(jpeg))


def test_a_jpeg_that_is_filled_up_with_zeros_is_named_unless_it_is_whole(tmp_path):
    whole = encoded("JPEG")
    for content, is_named in [(whole[: len(whole) // 2], True), (whole, False)]:
        (tmp_path / "a.jpg").write_bytes(content + bytes(4 * len(whole)))
        assert ("ends in zeros" in read_image(tmp_path / "a.jpg", FRAME).note) == is_named


@pytest.mark.parametrize("marked_as", ["assocalpha", "unassalpha"])
@pytest.mark.parametrize(("dtype", "window"), [(np.uint8, ()), (np.uint16, (0, 255))])
def test_a_band_that_is_nowhere_opaque_is_no_transparency(tmp_path, dtype, window, marked_as):
    bands = np.dstack([NOISE, NOISE[..., 0] // 8]).astype(dtype)
    tifffile.imwrite(tmp_path / "a.tif", bands, photometric="rgb", extrasamples=[marked_as])
    picture = read_image(tmp_path / "a.tif", Frame(256, 256, 3, window=window))
    np.testing.assert_array_equal(picture.pixels, NOISE)
    assert "nowhere opaque" in picture.note


def test_a_faint_drawing_in_one_colour_stays_on_white():
    drawing = np.dstack([np.zeros_like(NOISE), NOISE[..., 0] // 2])
    expected = 255 - drawing[..., 3]
    np.testing.assert_array_equal(framed(Image.fromarray(drawing), FRAME)[..., 0], expected)


def test_a_folder_keeps_its_repaired_and_its_wholly_transparent_pictures(tmp_path):
    root = write_images(tmp_path / "photos", "x/1.png", "y/2.png")
    Image.fromarray(np.dstack([pixels_of("3"), np.zeros((8, 8), np.uint8)])).save(root / "3.png")
    Image.fromarray(pixels_of("4")).save(root / "4.jpg", exif=MISTYPED)
    train = load(root).train
    assert train.names == ["3.png", "4.jpg", "x/1.png", "y/2.png"]
    np.testing.assert_array_equal(train.inputs[0], pixels_of("3"))


def test_a_file_that_is_no_picture_is_called_what_it_is(read):
    bands = np.zeros((8, 8, 13), np.uint16)
    tifffile.imwrite(tiff := io.BytesIO(), bands, photometric="minisblack", planarconfig="contig")
    for content, kind in [
        (tiff.getvalue(), "a TIFF with 13 band"),
        (b"\0\0\0\x18ftypmp42" + bytes(20), "a video"),
        (b"\n<!DOCTYPE html>", "a web page"),
        (b"", "an empty file"),
    ]:
        with pytest.raises(UnreadableImage, match=kind):
            read(content)
