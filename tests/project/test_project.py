import json
import shutil

import frozen
import numpy as np
import pandas
import pytest
import tiny
from frozen import colour_of
from PIL import Image

from adsh_prg import Project
from adsh_prg.errors import UserError
from adsh_prg.inference.trained import TrainedRun
from adsh_prg.probe.graph import Graph
from examples.from_a_table import classify

FIRST = {"blue00.png": "blue", "blue01.png": "blue", "red00.png": "red", "red01.png": "red"}


@pytest.fixture
def home(tmp_path):
    return frozen.write_project(tmp_path / "home")


def create(home, labels=None):
    settings = {"encoder": home / "encoder", "overrides": frozen.QUICK}
    return Project(home / "run", home / "photos", labels, **settings)


def given(project):
    rows = project.labels().query("source in ['given', 'reviewed']")
    return dict(zip(rows.path, rows.label, strict=True))


def test_the_example_goes_from_a_table_to_predictions(home, capsys):
    labels = pandas.read_csv(frozen.write_labels(home / "labels.csv", blue=3, green=2, red=2))
    settings = {"encoder": home / "encoder", "overrides": frozen.QUICK}
    predictions = classify(home / "photos", labels, home / "run", **settings)
    assert list(predictions) == ["path", "label", "confidence", "blue", "green", "red"]
    assert predictions.label.tolist() == predictions.path.map(colour_of).tolist()
    said = "a model of 3 classes from 7 labels, balanced accuracy 100.0% on 7 cross-validated"
    assert said in capsys.readouterr().out


def test_rounds_of_suggestions_share_one_graph(home, monkeypatch):
    built, build = [], Graph.build
    monkeypatch.setattr(Graph, "build", lambda *a, **k: built.append(1) or build(*a, **k))
    project = create(home)
    assert "no model yet" in repr(Project(home / "run"))
    with pytest.raises(UserError, match="needs labels of two classes"):
        project.fit()
    for total in (3, 6):
        table = project.suggest(4)
        table.loc[:2, "label"] = table.path.map(colour_of)
        project.label(table)
        summary = project.fit()
        assert sum(summary["labeled_counts"]) == total
    assert summary == json.loads((home / "run/summary.json").read_text())
    assert not (home / "run/report.html").exists()
    assert len(built) == 1

    frozen.write_photos(home / "photos", {"white": (250,) * 3}, 5)
    assert set(project.suggest(2).path.map(colour_of)) >= {"white"}
    assert len(built) == 2


def test_labels_say_where_each_comes_from(home):
    project = create(home, pandas.DataFrame({"file": list(FIRST), "class": list(FIRST.values())}))
    assert project.labels().source.isna().sum() == 56
    project.fit()
    project.label({home / "photos/green00.png": " BLUE ", "blue01.png": None})
    with open(home / "run/review.csv", "a") as file:
        file.write("red01.png,red,yes\n")
    table = Project(home / "run").labels().set_index("path")
    assert len(table) == 60
    assert table.loc[["blue00.png", "green00.png", "blue01.png", "red01.png"]].values[
        :, :2
    ].tolist() == [
        ["blue", "given"],
        ["blue", "reviewed"],
        ["blue", "predicted"],
        ["red", "set_aside"],
    ]
    assert table.confidence.notna().equals(table.source == "predicted")
    assert table.confidence["red07.png"] == project.predict("red07.png").confidence[0]


def test_numbers_stay_whole_beside_empty_cells(home):
    project = create(home)
    project.label(pandas.DataFrame({"path": list(FIRST), "label": [7, np.nan, 8, 8]}))
    assert given(project) == {"blue00.png": "7", "red00.png": "8", "red01.png": "8"}


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ({"green00.png": "green", "pink.png": "pink"}, "'pink.png' is none of the photos"),
        ({"green00.png": "green", "red05.png": "a\0"}, "visible characters"),
        ({"green00.png": ["a", "b"]}, "one label"),
        (["green00.png"], "not list"),
        (pandas.DataFrame({"path": ["green00.png"]}), "no column 'label'"),
        (pandas.DataFrame({"path": ["red05.png"] * 2, "label": ["a", "b"]}), "two labels"),
    ],
)
def test_wrong_labels_are_named_and_none_is_saved(home, labels, message):
    project = create(home, FIRST)
    with pytest.raises(UserError, match=message):
        project.label(labels)
    assert given(project) == FIRST


def test_predict_takes_images_in_every_form(home):
    project = create(home, FIRST)
    project.fit()
    files = [home / "photos/red09.png", home / "photos/blue09.png"]
    expected = project.predict(files)
    assert expected.label.tolist() == ["red", "blue"]
    table = pandas.DataFrame({"path": [file.name for file in files]})
    opened = list(map(Image.open, files))
    for images in (table, table.path, opened, np.stack(opened), iter(files)):
        np.testing.assert_allclose(project.predict(images).red, expected.red, atol=1e-5)

    odd = [opened[0].resize((90, 40)).convert("RGBA"), opened[1].convert("P")]
    assert project.predict(odd).values[:, :2].tolist() == [["0", "red"], ["1", "blue"]]
    white = Image.new("L", (9, 9), 255)
    assert project.predict(white, unknown=True).label.isna().all()
    assert project.count([*odd, odd[0]])["count"].tolist() == [1, 2]
    for images, message in [([], "no images"), ([files[0], 3], "item 1"), ("no.png", "not exist")]:
        with pytest.raises(UserError, match=message):
            project.predict(images)


@pytest.mark.parametrize("transfer", [shutil.move, shutil.copytree])
def test_a_project_moves_together_with_its_photos(home, tmp_path, transfer):
    project = create(home, frozen.write_labels(home / "labels.csv", blue=2, red=2))
    project.label({"green00.png": "green"})
    project.fit()
    moved = transfer(home, tmp_path / "elsewhere")
    assert TrainedRun.open(moved / "run").evaluate().to_json()["labeled_counts"] == [2, 1, 2]
    frozen.write_labels(moved / "labels.csv", blue=3, red=2)
    assert Project(moved / "run").fit()["labeled_counts"] == [3, 1, 2]
    assert frozen.fit(moved, moved / "labels.csv")["labeled_counts"] == [3, 1, 2]


def test_a_run_that_moves_alone_does_not_take_a_namesake_for_its_photos(home, tmp_path):
    create(home, FIRST).fit()
    frozen.write_photos(tmp_path / "photos", count=3)
    assert len(Project(shutil.move(home / "run", tmp_path / "run")).labels()) == 60


def test_a_released_run_opens_and_keeps_its_settings(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(tiny.ROOT / "tests/released/format_2", tmp_path / "copy"))
    project = Project("reviewed")
    assert project.predict("photos").label.nunique() == 3
    assert project.fit()["labeled_counts"] == [2, 4, 3]
    assert TrainedRun.open("reviewed").record.fields["graph.neighbors"] == 5


def test_a_failed_start_leaves_nothing_in_the_way(home):
    with pytest.raises(UserError, match="is not a run folder"):
        Project(home / "run")
    with pytest.raises(UserError, match=r"pink\.png"):
        create(home, {"pink.png": "pink"})
    assert given(create(home, FIRST)) == FIRST


def test_similar_photos_are_of_the_same_kind_and_never_the_photo_itself(home):
    table = create(home).similar("red03.png", 10)
    assert list(table) == ["path", "score"]
    assert set(table.path.map(colour_of)) == {"red"}
    assert len(set(table.path) - {"red03.png"}) == 10
    assert table.score.is_monotonic_decreasing


def test_the_table_of_all_labels_comes_back_without_its_predictions(home):
    project = create(home, FIRST)
    project.fit()
    table = project.labels()
    table.loc[table.path == "green00.png", "label"] = "green"
    project.label(table)
    assert given(project) == FIRST | {"green00.png": "green"}


def test_another_table_of_labels_never_replaces_the_first(home):
    create(home, FIRST).fit()
    with pytest.raises(UserError, match="no header row"):
        Project(home / "run", labels=pandas.DataFrame({"x": [1]})).fit()
    assert given(Project(home / "run")) == FIRST
