"""From a folder and a label file to predictions, more labels and an exported model."""

import csv
import json
import logging
import shutil
import subprocess
import sys

import numpy as np
import pytest
import tiny
from PIL import Image
from tiny import command

from adsh_prg.config import load_config
from adsh_prg.data.sources import load_dataset
from adsh_prg.errors import UserError
from adsh_prg.inference.export import write_export
from adsh_prg.inference.predict import write_predictions
from adsh_prg.inference.suggest import suggest_for_network
from adsh_prg.inference.trained import TrainedRun
from adsh_prg.runs.folder import RunFolder
from adsh_prg.spreadsheet import write_table
from adsh_prg.training import run

NAMES = ["=zero", "<b>$1$", "007", "-three"]
SMALL = {
    "batch_size": 8,
    "data.meant": NAMES,
    "model.pretrained": "",
    "model.depth": 2,
    "model.width": 1,
    "augment.num_operations": 0,
}


def read_csv(path):
    with open(path, newline="") as file:
        return list(csv.DictReader(file))


def write_labels(path, labels):
    path.write_text("".join(f"{a},{b}\n" for a, b in [("path", "label"), *labels.items()]))


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """200 digits of four classes. The label file has 20, 10, 3 and 0 of them."""
    home, digits = tmp_path_factory.mktemp("project"), load_dataset("digits").train
    (home / "photos").mkdir()
    truth, labels = {}, {}
    for label, count in enumerate([20, 10, 3, 0]):
        for number, image in enumerate(digits.inputs[digits.labels == label][:50]):
            name = f"{number:02}-{label}.png"
            Image.fromarray(image[..., 0]).save(home / "photos" / name)
            truth[name] = NAMES[label]
            labels |= {name: NAMES[label]} if number < count else {}
    (home / "photos/broken.jpg").write_text("no image")
    write_labels(home / "labels.csv", labels)
    train(home, "run", {"steps": 60})
    return home, truth, labels


def train(home, name, fields):
    data = {"data.source": home / "photos", "data.labels": home / "labels.csv"}
    return run.train(load_config("folder", {**SMALL, **data, **fields}), home / name)


def held_out(workdir):
    dataset, split = TrainedRun.open(workdir).data()
    return {dataset.train.names[row] for row in split.validation}


def test_the_score_is_on_held_out_labels_and_names_what_it_lacks(project):
    home, *_ = project
    summary = RunFolder(home / "run").read("summary")
    assert (summary["scored_split"], summary["scored_count"]) == ("validation", 6)
    assert summary["class_names"] == ["007", "<b>$1$", "=zero"]
    assert (summary["labeled_counts"], summary["per_class_recall"][0]) == ([3, 8, 16], None)
    assert [row["path"] for row in read_csv(home / "run/skipped.csv")] == ["broken.jpg"]


def test_predict_needs_only_the_run_keeps_the_order_and_agrees_with_evaluate(project, tmp_path):
    home, truth, _ = project
    shutil.copytree(home / "run", tmp_path / "run")
    arguments = ["predict", tmp_path / "run", home / "photos", f"--output={tmp_path}/out.csv"]
    assert "broken.jpg gets no class" in command(arguments)
    rows = read_csv(tmp_path / "out.csv")
    assert list(rows[0]) == ["path", "label", "confidence", "007", "<b>$1$", "'=zero"]
    assert [row["path"] for row in rows] == [*sorted(truth), "broken.jpg"]
    predicted = {row["path"]: row["label"].removeprefix("'") for row in rows}
    correct = [predicted[name] == truth[name] for name in held_out(home / "run")]
    assert np.mean(correct) == TrainedRun.open(home / "run").evaluate().to_json()["accuracy"] > 0.5

    before = (tmp_path / "out.csv").read_bytes()
    assert "pass --overwrite" in command(arguments, code=1)
    assert (tmp_path / "out.csv").read_bytes() == before

    files = [str(home / "photos" / row["path"]) for row in (rows[7], rows[2])]
    write_predictions(TrainedRun.open(home / "run").predictor, files, tmp_path / "two.csv")
    assert read_csv(tmp_path / "two.csv") == [
        {**row, "path": file} for row, file in zip((rows[7], rows[2]), files, strict=True)
    ]


@pytest.mark.slow
def test_suggested_labels_and_a_new_class_continue_the_run(project):
    home, truth, labels = project
    write_table(home / "next.csv", suggest_for_network(TrainedRun.open(home / "run"), 12))
    suggested = read_csv(home / "next.csv")
    assert len({row["path"] for row in suggested} - set(labels)) == 12
    assert {row["label"] for row in suggested} == {""}
    added = [row["path"] for row in suggested] + [f"{n:02}-3.png" for n in range(10)]
    write_labels(home / "next.csv", {name: truth[name] for name in added})

    both = {"data.labels": [home / "labels.csv", home / "next.csv"], "init_from": home / "run"}
    fields = {**both, "steps": 2, "seed": 5, "optimizer.learning_rate": 1e-9}
    assert train(home, "second", fields).class_names == sorted(NAMES)
    earlier, now = held_out(home / "run"), held_out(home / "second")
    assert earlier < now
    assert (now - earlier).isdisjoint(labels)
    old, new = (TrainedRun.open(home / name).predictor.arrays for name in ("run", "second"))
    np.testing.assert_allclose(
        new["params.head.kernel"][:, 1:], old["params.head.kernel"], atol=1e-6
    )
    np.testing.assert_allclose(new["params.Conv_0.kernel"], old["params.Conv_0.kernel"], atol=1e-6)
    with pytest.raises(UserError, match=r"model\.width was 1 and is now 2"):
        train(home, "wider", {**fields, "model.width": 2})


def test_a_model_that_no_file_can_hold_is_refused(project, tmp_path, monkeypatch):
    monkeypatch.setattr("adsh_prg.inference.export._LARGEST_FILE", 100)
    with pytest.raises(UserError, match="GB of weights, and either format holds"):
        write_export(TrainedRun.open(project[0] / "run").predictor, tmp_path / "model.onnx")
    assert not (tmp_path / "model.onnx").exists()


def test_an_export_runs_without_this_package_at_any_batch_size(project, tmp_path):
    model = TrainedRun.open(project[0] / "run").predictor
    write_export(model, tmp_path / "model.jax")
    images = np.random.default_rng(0).integers(0, 256, (5, 8, 8, 3), np.uint8)
    np.save(tmp_path / "images.npy", images)
    program = """
import sys
sys.modules["adsh_prg"] = sys.modules["flax"] = None
import json, jax, numpy
model = jax.export.deserialize(bytearray(open("model.jax", "rb").read()))
one, five = (model.call(numpy.load("images.npy")[:count]) for count in (1, 5))
print(json.dumps([json.loads(one["metadata"].tobytes()), five["probabilities"].tolist()]))
"""
    output = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path)
    metadata, probs = json.loads(output)
    assert (metadata["class_names"], metadata["format_version"]) == (model.class_names, 1)
    np.testing.assert_allclose(probs, next(model.probabilities(images)), atol=1e-4)


@pytest.mark.slow
def test_the_length_is_measured_once_and_two_classes_work(project, caplog):
    home, _, labels = project
    write_labels(home / "two.csv", {k: v for k, v in labels.items() if v != "007"})
    fields = {"data.labels": home / "two.csv", "minutes": 0.002, "method": "prg"}
    with caplog.at_level(logging.INFO, "adsh_prg"):
        summary = train(home, "timed", fields)
        assert train(home, "timed", fields) == summary
    assert caplog.text.count("Chose ") == 1
    assert f"Chose {summary.step:,} steps" in caplog.text
    assert tiny.final_arrays(home / "timed")["step"] == summary.step
