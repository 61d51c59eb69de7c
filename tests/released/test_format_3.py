"""What commit 1391f1c wrote opens with every label, predicts as it did, and goes on."""

import json
import shutil
from pathlib import Path

import frozen
import numpy as np
import onnxruntime
import pandas
import pytest
from PIL import Image
from sklearn.base import clone

from adsh_prg import Classifier, Project
from adsh_prg.config import load_config
from adsh_prg.config.fields import FIELDS
from adsh_prg.errors import Occupied
from adsh_prg.inference.trained import TrainedRun
from adsh_prg.reporting import run_report
from adsh_prg.runs.folder import RunFolder
from adsh_prg.runs.record import Record
from adsh_prg.training import run

RELEASED = Path(__file__).parent
WRITTEN = RELEASED / "format_3"
EXPECTED = json.loads((WRITTEN / "expected.json").read_text())
NOT_KEPT = ("step", "method", "balanced_accuracy_interval")  # That interval was too narrow.


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(WRITTEN, tmp_path / "copy"))
    return Path.cwd()


def assert_same_table(table, rows):
    now = pandas.DataFrame(json.loads(table.to_json(orient="records")))
    pandas.testing.assert_frame_equal(now, pandas.DataFrame(rows), atol=5e-3, check_dtype=False)


def by_people(table):
    return table.query("source != 'predicted'").to_json(orient="records")


@pytest.mark.parametrize("name", EXPECTED["projects"])
def test_a_project_has_every_label_and_predicts_and_evaluates_as_it_did(home, name):
    then, project = EXPECTED["projects"][name], Project(name)
    assert_same_table(project.labels().drop(columns="as_written"), then["labels"])
    assert_same_table(project.predict("photos", unknown=True), then["predictions"])
    scores = {k: x for k, x in then["evaluation"].items() if k not in NOT_KEPT}
    assert TrainedRun.open(name).evaluate().to_json().items() >= scores.items()


def test_a_project_goes_on_with_its_checks_its_renamed_class_and_its_rounds(home):
    assert "Learning curve" in run_report.write(home / "project").read_text()
    project = Project("project")
    before, summary = by_people(project.labels()), project.fit()
    assert by_people(Project("project").labels()) == before
    assert summary["class_names"] == ["blue", "crimson", "green"]
    assert (summary["scored_split"], summary["checks"]["labeled"]) == ("check", 52)
    assert [each["labels"] for each in summary["rounds"]] == [8, 11, 10, 11]
    assert frozen.page_of(home / "project").get("/secret/api/state").json["setAside"] == 1


def test_a_project_from_class_names_is_fitted_again_to_the_same_model(home):
    project = Project("names")
    assert project.fit()["names"]["trust"] == 1
    assert_same_table(project.predict("photos", True), EXPECTED["projects"]["names"]["predictions"])


def test_a_project_that_went_through_the_trainer_exports_and_goes_on(home):
    project, rows = Project("trained"), EXPECTED["projects"]["trained"]["predictions"][::10]
    project.export("model.onnx")
    images = np.stack([Image.open(home / "photos" / row["path"]) for row in rows])
    (exported,) = onnxruntime.InferenceSession("model.onnx").run(None, {"inputs": images})
    np.testing.assert_allclose(exported, [[x[c] for c in frozen.COLOURS] for x in rows], atol=5e-3)
    assert project.fit()["labeled_counts"] == [3, 3, 2]


@pytest.mark.parametrize("name", EXPECTED["networks"])
def test_a_network_evaluates_and_predicts_as_it_did(home, name):
    then, opened = EXPECTED["networks"][name], TrainedRun.open(name)
    assert opened.evaluate().to_json().items() >= then["evaluation"].items()
    probabilities = next(opened.predictor.probabilities(opened.data()[0].train.inputs[:4]))
    np.testing.assert_allclose(probabilities, then["probabilities"], atol=1e-4)


@pytest.mark.parametrize("name", ["stopped", "adapters"])
def test_a_network_goes_on_from_its_own_config(home, name):
    then = EXPECTED["networks"][name]
    summary = run.train(load_config(then["config"]), name, typed=())
    assert summary.training.loss == pytest.approx(then["final_loss"], rel=1e-4)


def test_a_stopped_run_on_a_graph_goes_on_as_a_project(home):
    with pytest.raises(Occupied, match="holds a project, which fit continues"):
        run.train(load_config("frozen"), "on_a_graph", typed=())
    assert Project("on_a_graph").fit()["labeled_counts"] == [3, 3, 2]


def test_a_saved_classifier_predicts_saves_and_fits_again(tmp_path):
    then = EXPECTED["classifier"]
    Classifier.load(WRITTEN / "classifier.model").save(tmp_path / "again")
    for path in (WRITTEN / "classifier.model", tmp_path / "again"):
        probabilities = Classifier.load(path).predict_proba(then["inputs"])
        np.testing.assert_allclose(probabilities, then["probabilities"], atol=1e-5)
    with_steps = Classifier.load(RELEASED / "format_2/classifier.model")
    assert clone(with_steps).fit(then["inputs"], [0, 1, 2] * 2).classes_.tolist() == [0, 1, 2]


@pytest.mark.parametrize("name", ["format_1/stopped", "format_2/refit", "format_3/stopped"])
def test_an_upgraded_record_has_exactly_the_present_fields(name):
    """A new field needs the value that gives stored runs their behaviour, in `runs/formats/`."""
    assert Record.require(RunFolder(RELEASED / name)).fields.keys() == FIELDS.keys()
