"""`fit --dry-run`, and what `fit` remembers for its next round."""

import logging

import frozen
import pytest
import tiny

from adsh_prg import Project
from adsh_prg.data.labels.columns import Columns
from adsh_prg.inference.new_labels import evaluate_on
from adsh_prg.inference.trained import TrainedRun


@pytest.fixture
def fit(tmp_path, monkeypatch, caplog):
    """Runs the command in this process, and returns what it said."""
    monkeypatch.chdir(tmp_path)
    caplog.set_level(logging.INFO, "adsh_prg")

    def fit(*flags):
        caplog.clear()
        tiny.call(["fit", "photos", "--labels=labels.csv", "--config.report=false", *flags])
        return "\n".join(" ".join(line.split()) for line in caplog.text.splitlines())

    return fit


def files_in(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


def test_a_dry_run_shows_examples_and_needs_no_encoder_and_writes_nothing(tmp_path, fit):
    frozen.write_photos(tmp_path / "photos", count=5)
    frozen.write_labels(tmp_path / "labels.csv", blue=5, red=1)
    before = files_in(tmp_path)
    said = fit("--dry-run", "--encoder=no/such", "--config.data.cache_dir=cache")
    assert "blue 5 blue00.png, blue02.png, blue04.png\nred 1 red00.png\n(unlabelled) 9 " in said
    assert files_in(tmp_path) == before


def test_fit_remembers_what_was_settled_until_it_is_given_as_empty(tmp_path, fit):
    frozen.write_project(tmp_path)
    rows = [
        f"{name}{n:02}.png,{name},{'test' if n == 4 else 'train'},{int(n > 0)}"
        for name in ("blue", "red")
        for n in range(5)
    ]
    (tmp_path / "labels.csv").write_text("\n".join(["path,label,part,sure", *rows]))
    settings = ["split_column=part", "where=sure=1", "rename=red=rose"]
    settings += ["exclude=green*", "exclude=blue01.png"]
    fit(*frozen.flags(tmp_path), *(f"--config.data.{setting}" for setting in settings))
    assert "rose: 3, blue: 2" in fit("--dry-run")
    fit(*frozen.flags(tmp_path), "--config.data.where=")
    project = Project("runs/photos")
    summary = project.fit()
    assert (summary["class_names"], summary["labeled_counts"]) == (["blue", "rose"], [3, 4])
    assert (summary["scored_split"], summary["scored_count"]) == ("test", 2)

    project.label({"red10.png": "pink"})
    before = files_in(tmp_path)
    said = fit("--dry-run", "--config.data.rename=")
    assert "pink 1 red10.png\n" in said
    assert "(unlabelled) 29 " in said
    assert files_in(tmp_path) == before

    frozen.write_photos(tmp_path / "new/red", {"red": frozen.COLOURS["red"]}, count=3)
    frozen.write_photos(tmp_path / "new/green", {"green": frozen.COLOURS["green"]}, count=3)
    sheet = evaluate_on(TrainedRun.open("runs/photos"), tmp_path / "new", [], Columns()).to_json()
    assert (sheet["scored_count"], sheet["per_class_recall"]) == (3, [None, 1])
