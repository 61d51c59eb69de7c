"""Fixed splits, lists of classes, and the lists that come with published data."""

import frozen
import numpy as np
import pytest

from adsh_prg.data.labels.class_list import class_fields, read_class_list
from adsh_prg.data.sources import load_dataset
from adsh_prg.data.splits.choosing import choose_split
from adsh_prg.data.splits.lineage import Lineage
from adsh_prg.data.splits.protocols import SplitSettings
from adsh_prg.errors import UserError
from adsh_prg.models.weights.pretrained import Pretrained
from adsh_prg.runs.folder import RunFolder
from adsh_prg.runs.results.writing import write_split


@pytest.fixture
def photos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("blue", "red"):
        frozen.write_photos(tmp_path / "photos" / name, {name: frozen.COLOURS[name]}, 4)
    return tmp_path / "photos"


def written(path, text):
    path.write_text(text)
    return str(path)


def split_by(file, dataset, **fields):
    return choose_split(SplitSettings(labeled=str(file), **fields), dataset, Lineage())


@pytest.mark.parametrize(
    "text",
    [
        "1\n6\n",
        "[6, 1]",
        "index\r\n1\r\n6\r\n\r\n",
        "1.0e+00\n6.0e+00\n",
        "blue/blue01.png\nred02.png\n",
        "blue/blue01.png 0\nred/red02.png 1\n",
        "path,label\nblue01,blue\nred02,red\n",
    ],
)
def test_a_list_fixes_the_labelled_set_under_any_protocol(photos, tmp_path, text):
    dataset, file = load_dataset("photos"), written(tmp_path / "list.txt", text)
    for protocol in ("given", "cadr"):
        split = split_by(file, dataset, protocol=protocol)
        assert (split.labeled.tolist(), len(split.pool)) == ([1, 6], 8)


def test_a_run_writes_its_labelled_set_in_that_form(photos, tmp_path):
    for source in ("photos", "digits"):
        dataset = load_dataset(source)
        drawn = choose_split(SplitSettings("balanced", per_class=2), dataset, Lineage())
        write_split(RunFolder(tmp_path), dataset, drawn, Lineage())
        np.save("indices.npy", drawn.labeled)
        for file in ("split_labeled.txt", "indices.npy"):
            assert split_by(file, dataset).fingerprint == drawn.fingerprint


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1\n8\n", "row 2 is 8, and the indices run from 0 to 7"),
        ("1\n2\n", "no example of the class 'red'"),
        ("blue01.png\nlost.png\n", "row 2: 'lost.png' is none of the training images"),
        ("1 0\n6 1\n", "two columns"),
    ],
)
def test_a_wrong_list_is_named(photos, tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        split_by(written(tmp_path / "list.txt", text), load_dataset("photos"))


def test_medmnists_names_are_read_and_its_several_labels_refused(tmp_path):
    images, labels = np.arange(6 * 16, dtype=np.uint8).reshape(6, 4, 4), np.uint8([[0], [1]])
    parts = {"train": images[:2], "val": images[2:4], "test": images[4:]}
    arrays = {f"{x}_images": own for x, own in parts.items()} | {
        f"{x}_labels": labels for x in parts
    }
    np.savez(tmp_path / "one.npz", **arrays)
    np.testing.assert_array_equal(
        load_dataset(str(tmp_path / "one.npz")).test.inputs[..., 0], images[4:]
    )
    np.savez(tmp_path / "several.npz", **arrays | {"train_labels": np.ones((2, 14), int)})
    np.savez(tmp_path / "twice.npz", **arrays, class_names=["crane", "crane"])
    for name, message in {
        "several": "an image has one class here",
        "twice": "'crane' twice",
    }.items():
        with pytest.raises(UserError, match=message):
            load_dataset(str(tmp_path / f"{name}.npz"))


@pytest.mark.parametrize(
    ("name", "text", "descriptions"),
    [
        ("classes.txt", "cat\r\nbig dog\r\n\r\n", ("cat", "big dog")),
        ("obj.names", "cat\nbig dog", ("cat", "big dog")),
        ("classes.json", '["cat", "big dog"]', ("cat", "big dog")),
        (
            "classes.csv",
            "Animals,\n,\nlabel,prompt\ncat,a cat\nbig dog,a dog\n",
            ("a cat", "a dog"),
        ),
        ("", '["cat","big dog"]', ("cat", "big dog")),
        ("", "cat\uff0cbig dog", ("cat", "big dog")),
    ],
)
def test_classes_come_in_any_usual_form(tmp_path, name, text, descriptions):
    fields = class_fields(read_class_list(written(tmp_path / name, text) if name else text))
    assert fields == {"data.classes": ("cat", "big dog"), "data.descriptions": descriptions}


def test_two_classes_with_one_description_get_a_word(caplog):
    class_fields([("n01", "crane"), ("n02", "Crane")])
    assert "'n01' and 'n02' are both described" in caplog.text


def test_lists_for_a_test_or_the_pool_never_train(photos, tmp_path):
    rows = {"l_train": "blue00.png 0\nred00.png 1", "u_train": "red01.png 1", "test": "red02.png 1"}
    dataset = load_dataset("photos", [written(tmp_path / f"{x}.txt", rows[x]) for x in rows])
    assert (np.sum(dataset.train.labels >= 0), dataset.test.names) == (2, ["red/red02.png"])


def test_only_the_images_of_a_list_of_labelled_ones_keep_their_folders_label(photos, tmp_path):
    dataset = load_dataset("photos", [written(tmp_path / "labeled.txt", "blue00.png\nred03.png\n")])
    assert dataset.train.labels.tolist() == [0, *[-1] * 6, 1]


def test_a_relative_path_from_another_machine_finds_its_image_and_no_neighbours(photos, tmp_path):
    rows = "path,label\n../input/contest/blue/blue00.png,a\ninput/contest/red/red00.png,b\n"
    dataset = load_dataset("photos", [written(tmp_path / "l.csv", rows)], meant=["folders"])
    assert dataset.train.labels[[0, 4]].tolist() == [0, 1]
    rows = "path,label\n../input/contest/train/red00.png,a\n../may/red01.png,b\n"
    with pytest.raises(UserError, match=r"row 3: '\.\./may/red01\.png'") as raised:
        load_dataset("photos/red", [written(tmp_path / "l.csv", rows)])
    assert "row 2" not in str(raised.value).partition("too few")[0]


def test_the_one_other_column_of_an_unlabelled_test_table_is_no_label(photos):
    written(photos / "train.csv", "id,kind\nblue00,north\nred00,south\n")
    written(photos / "test.csv", "id,site\nblue01,north\nred01,north\n")
    assert load_dataset("photos").test is None
    written(photos / "test.csv", "id,kind\nblue01,north\nred01,south\n")
    assert load_dataset("photos").test.labels.tolist() == [0, 1]


def test_an_adapter_is_never_passed_over(photos, tmp_path):
    frozen.weights.write_dinov2(tmp_path / "tuned")
    (tmp_path / "out/checkpoint-500").mkdir(parents=True)
    for folder in ("tuned", "out/checkpoint-500"):
        written(tmp_path / folder / "adapter_config.json", "{}")
        with pytest.raises(UserError, match="holds an adapter"):
            Pretrained.find(folder)
    assert Pretrained.find("tuned/model.safetensors").network == "dinov2"


def test_a_files_name_never_costs_a_person_their_labels(photos, tmp_path):
    first = written(tmp_path / "first.csv", "path,label\nblue00.png,a\nred00.png,b")
    filled_in = written(
        tmp_path / "unlabeled.csv", "path,label,guess,confidence\nred01.png,b,a,0.6"
    )
    assert np.sum(load_dataset("photos", [first, filled_in]).train.labels >= 0) == 3
    files = [first, written(tmp_path / "blood_test.csv", "path,label\nred01.png,b")]
    with pytest.raises(UserError, match=r"data\.meant=blood_test\.csv"):
        load_dataset("photos", files)
    assert np.sum(load_dataset("photos", files, meant=["blood_test.csv"]).train.labels >= 0) == 3
