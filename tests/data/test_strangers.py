import dataclasses

import frozen
import numpy as np
import pytest
import tiny

from adsh_prg.data.dataset import STRANGER, Examples, in_memory
from adsh_prg.data.labels.columns import Columns
from adsh_prg.data.sources import load_dataset
from adsh_prg.data.splits.choosing import choose_split
from adsh_prg.data.splits.lineage import Lineage
from adsh_prg.data.splits.protocols import SplitSettings
from adsh_prg.data.splits.strangers import PoolTruth, with_strangers
from adsh_prg.errors import UserError
from adsh_prg.inference.new_labels import evaluate_on
from adsh_prg.inference.trained import TrainedRun
from adsh_prg.reporting import run_report
from adsh_prg.runs.folder import RunFolder
from adsh_prg.schema import typed
from adsh_prg.training.assembly.automatic import Hardware
from adsh_prg.training.assembly.resolution import read_data


def numbered(labels, **more):
    """Each example's one feature is its row."""
    inputs = np.arange(len(labels), dtype=np.float32)[:, None]
    return Examples(inputs, np.array(labels, np.int32), **more)


ANIMALS = in_memory(
    numbered([0, 1, 2, -1, 1, 2, -1], truth=np.array([0, 1, 2, 1, 1, 2, -1])),
    numbered([2, 1, 0, 1], copies=np.array([7, 8, 9, 8])),
    ["cat", "dog", "eel"],
)


def split_of(dataset, fields):
    chosen, _ = read_data(
        tiny.tiny_config({**fields, "split.strangers": ()}), Hardware.here(), {}, dataset
    )
    return choose_split(typed(SplitSettings, chosen, "split."), dataset, Lineage())


def test_a_stranger_class_leaves_the_classes_the_labels_and_the_test_set():
    dataset = with_strangers(ANIMALS, ["dog"])
    assert dataset.class_names == ("cat", "eel")
    assert dataset.train.labels.tolist() == [0, -1, 1, -1, -1, 1, -1]
    assert dataset.train.true_labels.tolist() == [0, STRANGER, 1, STRANGER, STRANGER, 1, -1]
    test = dataset.test
    assert (test.inputs[:].ravel().tolist(), test.labels.tolist()) == ([0, 2], [1, 0])
    assert test.copies.tolist() == [7, 9]


def test_only_the_named_strangers_join_a_shaped_pool():
    """Row 3 is one by its truth alone, which must not decide what is trained on."""
    fields = {"split.protocol": "balanced", "split.per_class": 1, "split.pool_head": 1}
    labels, truth = [0, 1, 2, -1, 1, 2, 0], np.array([0, 1, 2, 1, 1, 2, 0])
    dataset = dataclasses.replace(ANIMALS, train=numbered(labels, truth=truth))
    assert split_of(with_strangers(dataset, ["dog"]), fields).pool.tolist() == [0, 1, 2, 4, 5, 6]


def test_labelled_images_are_no_sample_of_a_pool_that_is_partly_known():
    split = split_of(ANIMALS, {"split.protocol": "given", "split.pool_shape": "all"})
    truth = PoolTruth.of(ANIMALS, split)
    assert truth.labels.tolist() == [-1, -1, -1, 1, -1, -1, -1]
    assert (truth.known, truth.is_complete) == (1, False)


@pytest.mark.parametrize(
    ("names", "message"),
    [(["cow"], "'cow' is none of .* cat, dog, eel"), (["cat", "dog"], "leaves 1 class")],
)
def test_wrong_strangers_are_named(names, message):
    with pytest.raises(UserError, match=f"split.strangers.*{message}"):
        with_strangers(ANIMALS, names)


def test_arrays_in_memory_get_their_strangers_too():
    config = tiny.tiny_config({"split.strangers": "cat"})
    assert read_data(config, Hardware.here(), {}, ANIMALS)[1].class_names == ("dog", "eel")


def test_fit_neither_learns_nor_scores_a_folders_strangers(tmp_path, caplog):
    frozen.write_project(tmp_path)
    labels = frozen.write_labels(tmp_path / "labels.csv", blue=20, green=9, red=3)
    summary = frozen.fit(tmp_path, [labels], overrides={"split.strangers": "green"})
    assert (summary["class_names"], summary["labeled_counts"]) == (["blue", "red"], [20, 3])
    assert RunFolder(tmp_path / "run").read("split")["pool_strangers"] == 9

    for name in ("green", "red"):
        frozen.write_photos(tmp_path / "new" / name, {name: frozen.COLOURS[name]}, count=3)
    sheet = evaluate_on(
        TrainedRun.open(tmp_path / "run"), tmp_path / "new", [], Columns()
    ).to_json()
    assert sheet["confusion_matrix"] == [[0, 0], [0, 3]]
    assert sheet["shot_groups"]["few"]["scored_count"] == 3
    assert "3 image(s) of the run's split.strangers are not scored" in caplog.text
    assert (
        "<td>medium-shot</td><td>20 to 100</td>" in run_report.write(tmp_path / "run").read_text()
    )


@pytest.mark.slow
def test_a_pool_of_strangers_has_no_right_pseudo_label_and_y_pool_changes_no_weight(tmp_path):
    digits = load_dataset("digits")
    labels, test = digits.train.labels, {"x_test": digits.test.inputs, "y_test": digits.test.labels}
    fields = {"split.strangers": "9", "split.protocol": "given", "split.pool_shape": "all"}
    fields |= {"split.labeled_in_pool": False, "threshold": 0.01}
    y_train = np.where(np.arange(len(labels)) < 60, -1, labels)
    for name, more in {"blind": {}, "known": {"y_pool": [STRANGER] * 60}}.items():
        source = tmp_path / f"{name}.npz"
        np.savez(source, x_train=digits.train.inputs, y_train=y_train, **test, **more)
        summary = tiny.train(tmp_path / name, {**fields, "data.source": source})
    tiny.assert_same_training(tmp_path / "blind", tmp_path / "known")

    assert summary["class_names"] == list("012345678")
    assert summary["scored_count"] == np.sum(digits.test.labels != 9)
    assert TrainedRun.open(tmp_path / "known").evaluate().to_json().items() <= summary.items()
    for line in RunFolder(tmp_path / "known").metrics():
        assert line["accepted_strangers"] == line["accepted"]
        assert set(line["precision"]) - {None} == {0}
    assert "precision" not in RunFolder(tmp_path / "blind").metrics()[-1]
    page = run_report.write(tmp_path / "blind").read_text()
    assert f"{np.sum(y_train == 9)} of its images are known to be of no class" in page
    assert "The rest of the pool may differ" in page
