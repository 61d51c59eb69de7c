"""Which folders are classes, parts of a data set, or the pool."""

import logging
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from photos import labels_by_name, load, write_images

from adsh_prg.data.folders.class_folders import read_class_folders
from adsh_prg.errors import UserError


@pytest.fixture
def root(tmp_path):
    return tmp_path / "photos"


NAMES = st.text("adeilstv_ 2", min_size=1, max_size=8).filter(str.strip)  # never "labeled"
PARTS = st.sampled_from(["test", "Val", "eval", "test_set", "dev2", "holdOut", "extra", "queries"])


@given(st.sampled_from(["train", "Training", "train_set", "trainImages"]), st.sets(NAMES | PARTS))
def test_nothing_beside_a_training_folder_is_trained_on_unless_named_as_the_pool(train, others):
    beside = [f"{other}/{inner}3.png" for other in others for inner in ("", "x/")]
    names = [f"{train}/x/1.png", f"{train}/y/2.png", "unlabeled_images/x/4.png", *beside]
    found = read_class_folders(Path(), names)
    assert {at: label for at, (label, _) in found.train.items()} == {0: "x", 1: "y"}
    assert set(found.unused) == set(range(3, len(names)))
    assert len({names[at].split("/")[0] for at in found.test}) <= 1


@given(
    st.sets(st.sampled_from(["bus", "train", "test tube", "invalid", "swimming_pool"]), min_size=2)
)
def test_classes_may_have_a_parts_word_in_their_name(classes):
    found = read_class_folders(Path(), [f"{name}/1.png" for name in classes])
    assert ({label for label, _ in found.train.values()}, found.doubt) == (classes, None)


@pytest.mark.parametrize(
    "folders",
    ["train test", "Training Val", "cat dog test", "cat dog pool", "cat/train cat/test dog"],
)
def test_the_names_of_parts_never_become_classes(root, folders):
    with pytest.raises(UserError, match=r"no class subfolders|looks like a part"):
        load(write_images(root, *(f"{folder}/1.png" for folder in folders.split())))


def test_what_was_understood_is_said(root, caplog):
    names = "seg_train/x/1 seg_train/x/2 seg_train/y/3 seg_test/y/4 seg_pred/5 Unlabelled/6"
    with caplog.at_level(logging.INFO, "adsh_prg"):
        dataset = load(write_images(root, *(f"{name}.png" for name in names.split())))
    assert (
        "3 labelled, 1 unlabelled, 1 for testing, 1 left out.\n2 classes: x: 2, y: 1" in caplog.text
    )
    assert list(dataset.skipped) == ["seg_pred/"]


@pytest.mark.parametrize(
    ("name", "texts"),
    [
        ("metadata.csv", ["file_name,label\n1.png,x\n2.png,y", "file_name,label\n1.png,y"]),
        (
            "_classes.csv",
            ["filename, x, y\n1.png, 1, 0\n2.png, 0, 1", "filename, x, y\n1.png, 0, 1"],
        ),
    ],
)
def test_each_part_may_have_its_own_label_file(root, name, texts):
    write_images(root, "train/1.png", "train/2.png", "test/1.png")
    for part, text in zip(("train", "test"), texts, strict=True):
        (root / part / name).write_text(text)
    dataset = load(root)
    assert labels_by_name(dataset) == {"train/1.png": "x", "train/2.png": "y"}
    assert labels_by_name(dataset, "test") == {"test/1.png": "y"}


def test_captions_are_no_labels(root):
    (write_images(root, "x/1.png", "y/2.png") / "metadata.csv").write_text(
        "file_name,text\nx/1.png,a"
    )
    assert load(root).class_names == ("x", "y")


def test_bare_names_mean_training_images_and_a_test_images_label_is_only_scored(root):
    write_images(root, "train/1.png", "train/2.png", "test/1.png", "test/3.png")
    dataset = load(root, "path,label\n1.png,x\n2.png,y\ntest/3.png,x")
    assert labels_by_name(dataset) == {"train/1.png": "x", "train/2.png": "y"}
    assert labels_by_name(dataset, "test") == {"test/3.png": "x"}


def test_conflicting_labels_are_dropped_and_listed(root, caplog):
    write_images(root, "x/1.png", "x/2.png", "y/3.png", "y/4.png", "unlabeled/5.png")
    shutil.copy(root / "x/2.png", root / "y/twin.png")
    dataset = load(root, "path,label\n4.png,x")
    labeled = {name: label for name, label in labels_by_name(dataset).items() if label}
    assert (labeled, len(dataset.train.labels)) == ({"x/1.png": "x", "y/3.png": "y"}, 6)
    assert set(dataset.skipped) == {"x/2.png", "y/twin.png", "y/4.png"}
    assert "y/twin.png is 'y'" in dataset.skipped["x/2.png"]
    assert "3 image(s) lose their labels" in caplog.text


def test_inner_folders_that_every_class_repeats_stop_the_command(root):
    names = [f"fold{number}/{name}/1.png" for number in (1, 2) for name in ("cat", "dog")]
    with pytest.raises(UserError, match="although each holds cat, dog"):
        load(write_images(root, *names))
    assert load(root, subfolders="classes").class_names == ("fold1", "fold2")
