"""What commit 0685665 wrote predicts as it did then, and `fit` and `review` go on from it."""

import json
import shutil
from pathlib import Path

import frozen
import numpy as np
import pytest

from adsh_prg import Classifier, Project
from adsh_prg.cli import program
from adsh_prg.config import load_config
from adsh_prg.config.fields import FIELDS
from adsh_prg.inference.predict import Unknown, write_predictions
from adsh_prg.inference.trained import TrainedRun
from adsh_prg.project import settings
from adsh_prg.reporting import run_report
from adsh_prg.runs.folder import RunFolder
from adsh_prg.runs.summary import Summary
from adsh_prg.training import run

WRITTEN = Path(__file__).parent / "format_2"
EXPECTED = json.loads((WRITTEN / "expected.json").read_text())
# The photos of each class that have a label, by their numbers. In labels.csv, green07 is blue.
LABELS = {
    "unlabelled": {"blue": [0], "red": [0]},
    "reviewed": {"blue": [0, 1], "green": [0, 1, 2, 7], "red": [0, 1, 2]},
}


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(WRITTEN, tmp_path / "copy"))
    return Path.cwd()


@pytest.mark.parametrize("name", EXPECTED["fit_runs"])
def test_a_fit_run_predicts_and_reports(home, name):
    opened = TrainedRun.open(name)
    write_predictions(opened.predictor, ["photos"], Path("p.csv"), Unknown.of(opened.folder, 0.95))
    rows = zip(frozen.rows_of("p.csv"), EXPECTED["fit_runs"][name]["predictions"], strict=True)
    for now, then in rows:
        assert list(now) == list(then)
        assert list(now.values())[:2] == list(then.values())[:2]
        numbers = (np.array(list(row.values())[2:], float) for row in (now, then))
        np.testing.assert_allclose(*numbers, atol=5e-3)
    assert "Finished: step 60" in run_report.write(Path(name)).read_text()


def test_a_fit_run_evaluates(home):
    then = EXPECTED["fit_runs"]["prg"]["evaluation"]
    assert TrainedRun.open("prg").evaluate().to_json().items() >= then.items()


@pytest.mark.parametrize("name", LABELS)
def test_review_and_fit_go_on_with_every_label(home, name):
    expected = {
        f"{label}{number:02}.png": label
        for label, numbers in LABELS[name].items()
        for number in numbers
    }

    def labels_in_the_page():
        page = frozen.page_of(home / name)
        ids = page.post("/secret/api/order", json={"view": "all", "name": ""}).json
        photos = page.post("/secret/api/photos", json={"ids": ids, "view": ""}).json
        assert page.get("/secret/api/state").json["setAside"] == (name == "reviewed")
        return {photo["path"]: photo["label"] for photo in photos if photo["label"]}

    assert labels_in_the_page() == expected
    summary = frozen.fit(home, "labels.csv" if name == "reviewed" else (), name)
    counts = dict(zip(summary["class_names"], summary["labeled_counts"], strict=True))
    assert counts == {label: len(numbers) for label, numbers in LABELS[name].items()}
    assert labels_in_the_page() == expected
    models = RunFolder(name).require("history")["models"]
    assert len(models) == (3 if name == "reviewed" else 1)


def test_a_file_of_corrections_stays_in_use_once_the_page_has_been_opened(home):
    config = json.loads((home / "prg/config.json").read_text())
    config["data"]["corrections"] = "corrections.csv"
    (home / "prg/config.json").write_text(json.dumps(config))
    (home / "corrections.csv").write_text("path,label\nred00.png,red\n")
    frozen.page_of(home / "prg")
    assert Project("prg").labels().set_index("path").label["red00.png"] == "red"


def test_a_run_with_prg_goes_on_as_a_project(home):
    summary = Project("prg").fit()
    assert ("step" in summary, summary["labeled_counts"]) == (False, [5, 3])


def test_a_network_with_a_refit_evaluates_predicts_and_is_finished(home):
    then, opened = EXPECTED["refit"], TrainedRun.open("refit")
    assert opened.evaluate().to_json().items() >= then["evaluation"].items()
    probabilities = next(opened.predictor.probabilities(opened.data()[0].test.inputs[:4]))
    np.testing.assert_allclose(probabilities, then["probabilities"], atol=1e-5)
    summary = Summary.read(RunFolder("refit"))
    assert run.train(load_config("digits_mnar"), "refit", typed=()) == summary


def test_a_saved_frozen_classifier_predicts_and_saves_again(tmp_path):
    then = EXPECTED["classifier"]
    Classifier.load(WRITTEN / "classifier.model").save(tmp_path / "again")
    for path in (WRITTEN / "classifier.model", tmp_path / "again"):
        probabilities = Classifier.load(path).predict_proba(then["inputs"])
        np.testing.assert_allclose(probabilities, then["probabilities"], atol=1e-5)


def test_no_flag_has_gone_and_no_field_that_a_user_sets():
    commands = program._parser()._subparsers._group_actions[0].choices
    for command, flags in EXPECTED["surface"]["flags"].items():
        assert set(flags) <= set(commands[command]._option_string_actions), command
    assert EXPECTED["surface"]["fields"].keys() - FIELDS.keys() - settings.FIELDS.keys() == {
        "rules",
        "revised",
    }
