import shutil

import numpy as np
import pytest
from photos import labels_by_name, load, pixels_of, write_images
from PIL import Image

from adsh_prg.data import cache
from adsh_prg.data.images import files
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
            {"Train/x/1.png": "x", "Train/y/2.png": "y", "3.png": None},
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
    dataset = load(write_images(root, *train, *(test or ())), *labels, meant=["*"] * len(labels))
    assert labels_by_name(dataset) == train
    assert (dataset.test and labels_by_name(dataset, "test")) == test
    for name, image in zip(dataset.train.names, dataset.train.inputs[:], strict=True):
        np.testing.assert_array_equal(image, pixels_of(name))


@pytest.mark.parametrize("part", ["test", "seg_test"])
def test_a_part_of_a_data_set_is_not_taken_for_a_class(root, part):
    with pytest.raises(UserError, match="looks like a part of a data set"):
        load(write_images(root, "x/1.png", "y/2.png", f"{part}/x/3.png"))


@pytest.mark.parametrize(
    ("names", "said"),
    [
        (["a.png", "b.png", "cat/c.png"], "would replace the subfolders cat"),
        (["unlabeled/a.png", "unlabeled/b.png", "2023/c.png"], "2023 are none of the label file"),
    ],
)
def test_a_doubtful_reading_stops_the_command(root, names, said):
    with pytest.raises(UserError, match=said):
        load(write_images(root, *names), LABELS)


def test_a_table_that_is_not_read_is_named(root, caplog):
    load(write_images(root, "a.png", "b.png", "train.csv"), LABELS)
    assert "train.csv is not read" in caplog.text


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
        load(root, "path,label\na.png,cat\ngone.png,cat\nbad.png,cat\n")
    for part in (
        "4 problem(s)",
        "row 3: 'gone.png'",
        "row 4): not an image",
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

    read_image = files.read_image
    monkeypatch.setattr(files, "read_image", recording)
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


def test_damaged_pixels_are_decoded_again(root, tmp_path, decoded):
    options = {"cache_dir": str(tmp_path / "cache")}
    load(write_images(root, "a.png", "b.png", "c.png"), LABELS, **options)
    (pixels,) = tmp_path.glob("cache/folders/*/pixels")
    pixels.write_bytes(bytes(192) + pixels.read_bytes()[192:400])
    for expected in (["a.png", "c.png"], []):
        decoded.clear()
        images = load(root, LABELS, **options).train.inputs[:]
        assert sorted(decoded) == expected
        np.testing.assert_array_equal(images, [pixels_of(f"{name}.png") for name in "abc"])


def test_a_read_only_cache_is_used_and_says_what_it_lacks(root, tmp_path, monkeypatch):
    options = {"cache_dir": str(tmp_path / "cache")}
    (write_images(root, "a.png", "b.png") / "bad.png").write_text("no image")
    before = load(root, LABELS, **options)
    monkeypatch.setattr(cache.os, "access", lambda *_: False)
    assert load(root, LABELS, **options).fingerprint == before.fingerprint
    with pytest.raises(UserError, match="read-only, and lacks some of this data"):
        load(write_images(root, "c.png"), LABELS, **options)


def test_nothing_vanishes_unmentioned(root, caplog):
    write_images(root, "cat/1.png", "dog/2.png")
    for folder in ("heron", "empty"):
        (root / folder).mkdir()
    (root / "heron/1.dcm").touch()
    (root / "stork").symlink_to("nowhere")
    (root / "cat/latest").symlink_to("latest")
    pages = [Image.fromarray(pixels_of(name)) for name in "ab"]
    pages[0].save(root / "dog/stack.tif", save_all=True, append_images=pages[1:])
    for _ in ("decoded", "cached"):
        caplog.clear()
        skipped = load(root).skipped
        assert set(skipped) == {"heron/*.dcm", "empty/", "stork", "cat/latest", "dog/stack.tif"}
        assert all(path.rstrip("/") in caplog.text for path in skipped)
