import shutil
import struct
import zlib

import numpy as np
import pytest
from photos import labels_by_name, load, pixels_of, write_images
from PIL import Image

from adsh_prg.data import cache
from adsh_prg.data.folders import image_store
from adsh_prg.data.images import Frame, UnreadableImage, read_image
from adsh_prg.data.sources import load_dataset
from adsh_prg.errors import UserError

LABELS = "path,label\na.png,cat\nb.png,dog\n"


@pytest.fixture
def root(tmp_path):
    return tmp_path / "photos"


@pytest.mark.parametrize(
    ("train", "test", "labels"),
    [
        ({"train/x/1.png": "x", "train/y/deep/2.png": "y"}, {"test/y/3.png": "y"}, ()),
        (
            {"Train/x/1.png": "x", "Train/y/2.png": "y", "more/3.png": None},
            {"val/x/4.png": "x"},
            (),
        ),
        ({"x/1.png": "x", "y/2.png": "y", "unlabeled/x/3.png": None, "4.png": None}, None, ()),
        ({"Training/x/1.png": "x", "Training/y/2.png": "y"}, {"Testing/y/3.png": "y"}, ()),
        ({"train/1.png": "train", "bus/2.png": "bus"}, None, ()),
        ({"x/1.png": "x", "unlabeled/2.png": "z"}, None, ["path,label\nunlabeled/2.png,z"]),
        (
            {"site1/1.png": "x", "site1/2.png": None, "site2/3.png": "y"},
            None,
            ["path,label\n1.png,x\n3.png,y"],
        ),
        (
            {"labeled/1.png": "x", "labeled/2.png": "y", "unlabeled/3.png": None},
            None,
            ["path,label\n1.png,x\n2.png,y"],
        ),
        (
            {"train/x/1.png": "x", "train/x/2.png": None, "train/y/3.png": "y"},
            {"test/y/4.png": "y"},
            ["path,label\n1.png,x\n3.png,y"],
        ),
    ],
)
def test_layouts(root, train, test, labels):
    dataset = load(write_images(root, *train, *(test or ())), *labels)
    assert labels_by_name(dataset) == train
    assert (dataset.test and labels_by_name(dataset, "test")) == test
    for name, image in zip(dataset.train.names, dataset.train.inputs[:], strict=True):
        np.testing.assert_array_equal(image, pixels_of(name))


@pytest.mark.parametrize("part", ["test", "seg_test"])
def test_a_part_of_a_data_set_is_not_taken_for_a_class(root, part):
    with pytest.raises(UserError, match="looks like a part of a data set"):
        load(write_images(root, "x/1.png", "y/2.png", f"{part}/x/3.png"))


@pytest.mark.parametrize(
    ("names", "warning"),
    [
        (["a.png", "b.png", "cat/c.png"], "subfolders cat do not count"),
        (["unlabeled/a.png", "unlabeled/b.png", "2023/c.png"], "subfolders 2023 count as classes"),
        (["a.png", "b.png", "train.csv"], "train.csv is not read"),
    ],
)
def test_a_doubtful_reading_is_said_aloud(root, caplog, names, warning):
    load(write_images(root, *names), LABELS)
    assert warning in caplog.text


def test_a_path_that_fits_from_the_folder_and_from_the_file_is_refused(root):
    write_images(root, "a.png", "site/a.png", "site/b.png")
    (root / "site/labels.csv").write_text(LABELS)
    with pytest.raises(UserError, match=r"fits a.png and site/a.png"):
        load_dataset(str(root), [str(root / "site/labels.csv")])


def test_mini_imagenets_layout(root):
    write_images(root, *(f"images/{number}.png" for number in range(4)))
    (root / "train.csv").write_text("filename,label\n0.png,x\n1.png,y\n")
    (root / "test.csv").write_text("filename,label\n2.png,y\n")
    dataset = load(root)
    assert list(labels_by_name(dataset).values()) == ["x", "y", None]
    assert labels_by_name(dataset, "test") == {"images/2.png": "y"}


def test_hidden_files_other_files_and_run_folders_are_not_scanned(root):
    write_images(root, "a.png", "b.png", "._a.png", ".git/c.png", "__MACOSX/d.png", "run/e.png")
    (root / "run/metrics.jsonl").touch()
    (root / "notes.txt").touch()
    (root / "loop").symlink_to(root)
    assert load(root, LABELS).train.names == ["a.png", "b.png"]


def test_all_problems_are_listed_at_once_before_the_pool_is_decoded(root, decoded):
    write_images(root, "train/a.png", "train/b.png", "train/pool.png", "test/cat/t.png")
    shutil.copy(root / "train/a.png", root / "test/cat/copy.png")
    (root / "train/bad.png").write_text("no image")
    with pytest.raises(UserError) as caught:
        load(root, "path,label\na.png,cat\ngone.png,cat\na.png,dog\nbad.png,cat\n")
    for part in (
        "5 problem(s)",
        "row 3: 'gone.png'",
        "row 2 and 'dog' in",
        "row 5): not an image",
        "only 'cat'",
        "train/a.png and test/cat/copy.png",
    ):
        assert part in str(caught.value)
    assert "pool.png" not in decoded


def test_unreadable_pool_images_and_copies_of_test_images_are_skipped(root, caplog):
    write_images(root, "train/a.png", "train/b.png", "test/cat/t.png")
    shutil.copy(root / "test/cat/t.png", root / "train/copy.png")
    (root / "train/cut.png").write_bytes((root / "train/a.png").read_bytes()[:90])
    dataset = load(root, LABELS)
    assert dataset.train.names == ["train/a.png", "train/b.png"]
    assert list(dataset.skipped) == ["train/cut.png", "train/copy.png"]
    assert "cut.png" in caplog.text


def test_copies_and_named_groups_are_joined(root):
    write_images(root, "a.png", "b.png", "c.png", "e.png")
    shutil.copy(root / "c.png", root / "d.png")
    text = "path,label,Site\na.png,cat,north\nb.png,dog,\nc.png,,North\n"
    assert load(root, text, group_column="site").train.groups.tolist() == [0, 1, 0, 0, 2]
    with pytest.raises(UserError, match="column 'patient'"):
        load(root, text, group_column="patient")


@pytest.fixture
def decoded(monkeypatch):
    names = []

    def recording(path, frame):
        names.append(path.name)
        return read_image(path, frame)

    monkeypatch.setattr(image_store, "read_image", recording)
    return names


def test_only_new_and_changed_files_are_decoded_again(root, decoded):
    before = load(write_images(root, "a.png", "b.png", "c.png"), LABELS)
    decoded.clear()
    write_images(root, "d.png")
    Image.new("RGB", (8, 8), "red").save(root / "c.png")
    after = load(root, LABELS)
    assert sorted(decoded) == ["c.png", "d.png"]
    assert after.train.inputs[2][0, 0].tolist() == [255, 0, 0]
    np.testing.assert_array_equal(before.train.inputs[2], pixels_of("c.png"))


def test_ingest_recovers_from_what_a_kill_leaves(root, tmp_path):
    options = {"cache_dir": str(tmp_path / "cache")}
    load(write_images(root, "a.png", "b.png"), LABELS, **options)
    with open(next(tmp_path.glob("cache/folders/*/pixels")), "ab") as file:
        file.write(b"half of an uncommitted image")
    dataset = load(write_images(root, "c.png"), LABELS, **options)
    np.testing.assert_array_equal(dataset.train.inputs[2], pixels_of("c.png"))


def test_the_space_is_checked_before_decoding(root, monkeypatch, decoded):
    usage = shutil.disk_usage(root.parent)._replace(free=100)
    monkeypatch.setattr(cache.shutil, "disk_usage", lambda folder: usage)
    with pytest.raises(UserError, match="free some space"):
        load(write_images(root, "a.png", "b.png"), LABELS)
    assert not decoded


def test_a_moved_folder_is_the_same_data(root, tmp_path):
    first = load(write_images(root, "a.png", "b.png"), LABELS)
    assert load(root.rename(tmp_path / "moved"), LABELS).fingerprint == first.fingerprint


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
    "turned.jpeg": rotated_with_exif,
    "turned.tif": rotated_with_exif,
}


@pytest.mark.parametrize("name", ENCODINGS)
def test_every_encoding_gives_the_same_picture(tmp_path, name):
    image, options = ENCODINGS[name]()
    image.save(tmp_path / name, **options)
    expected = np.dstack([GREY] * 3).astype(int)
    np.testing.assert_allclose(read_image(tmp_path / name, Frame(16, 32, 3)), expected, atol=2)


@pytest.mark.parametrize(("fit", "corner"), [("stretch", 90), ("pad", 0), ("crop", 255)])
def test_fitting_a_wide_image(tmp_path, fit, corner):
    pixels = np.full((10, 40), 255, np.uint8)
    pixels[:, :10] = 90
    Image.fromarray(pixels).save(tmp_path / "wide.png")
    assert read_image(tmp_path / "wide.png", Frame(10, 10, 1, fit))[0, 0, 0] == corner


def test_an_image_past_the_pixel_limit_is_refused_by_its_header(root):
    content = bytearray((write_images(root, "a.png") / "a.png").read_bytes())
    content[16:24] = struct.pack(">II", 13_100, 13_100)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    (root / "a.png").write_bytes(content)
    with (
        pytest.warns(Image.DecompressionBombWarning),
        pytest.raises(UnreadableImage, match="limit"),
    ):
        read_image(root / "a.png", Frame(8, 8, 3))
