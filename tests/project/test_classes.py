"""Class names in a project. The tiny encoder's texts are replaced by the look of their colours."""

import frozen
import numpy as np
import onnxruntime
import pytest
import tiny
from frozen import colour_of
from page import Page
from PIL import Image

from adsh_prg import Project
from adsh_prg.errors import UserError
from adsh_prg.features.texts import TextStore
from adsh_prg.inference.trained import TrainedRun
from adsh_prg.runs.folder import RunFolder

FIELDS = {**frozen.QUICK, "data.height": 32, "report": False}


@pytest.fixture
def home(tmp_path, monkeypatch):
    return frozen.write_project_with_text(tmp_path, monkeypatch)


def create(home, classes, labels=None):
    options = {"classes": classes, "encoder": [home / "encoder", home / "siglip"]}
    return Project(home / "run", home / "photos", labels, **options, overrides=FIELDS)


def test_names_alone_give_a_model_that_answers_every_question(home, monkeypatch):
    project = create(home, {"B7": "a blue thing", "green": "", "red": None})
    assert "accuracy is unknown" in frozen.said_of(project.fit())
    assert set(project.search("something red", 20).path.map(colour_of)) == {"red"}
    assert len(project.suggest(5)) == 5
    assert project.audit().empty

    monkeypatch.setattr(TextStore, "of_texts", None)  # The run has its classes' vectors.
    predictions = project.predict(home / "photos", unknown=True)
    assert list(predictions.iloc[:, 3:6].idxmax(axis=1)) == [
        *["B7"] * 20,
        *["green"] * 20,
        *["red"] * 20,
    ]
    assert project.count(home / "photos")["count"].tolist() == [20, 20, 20]
    project.export(home / "model.onnx")
    files = sorted((home / "photos").iterdir())
    pixels = np.stack([Image.open(file).resize((32, 32)) for file in files])
    (exported,) = onnxruntime.InferenceSession(home / "model.onnx").run(None, {"inputs": pixels})
    np.testing.assert_allclose(exported, predictions.iloc[:, 3:6], atol=1e-3)


def test_a_repeated_command_keeps_the_classes_and_the_encoders(home):
    (home / "classes.csv").write_text('label,description\nblue,\ngreen,"green, mostly"\nred,\n')
    labels = frozen.write_labels(home / "labels.csv", blue=3, red=2)
    first = [f"--classes={home}/classes.csv", f"--encoder={home}/siglip"]
    for flags in (first, [f"--labels={labels}"]):
        fields = [f"--config.{name}={value}" for name, value in FIELDS.items()]
        tiny.call(["fit", home / "photos", f"--workdir={home}/run", *flags, *fields])
    summary = RunFolder(home / "run").require("summary")
    assert (summary["labeled_counts"], summary["names"]["trust"]) == ([3, 0, 2], 1)
    assert len(Project(home / "run").audit()) == 5


def test_a_name_that_its_labels_contradict_is_pointed_out(home):
    labels = {f"{name}0{n}.png": name for name in frozen.COLOURS for n in range(3)}
    summary = create(home, {"blue": "", "green": "grey", "red": "", "lime": "green"}, labels).fit()
    assert "labelled 'green' look more like 'lime'" in frozen.said_of(summary)


@pytest.mark.parametrize(
    ("classes", "message"),
    [
        ("blue,,red", "class 2 of the given classes has no visible name"),
        (["red", "blue", " Red"], "'Red' is given twice"),
        (["blue", "green"], r"(?s)not among --classes.*'red'"),
    ],
)
def test_wrong_classes_are_named(home, classes, message):
    with pytest.raises(UserError, match=message):
        create(home, classes, {"red00.png": "red"})


def test_in_the_page_a_class_is_found_by_its_name_and_then_learnt(home):
    create(home, ["blue", "typo", "red"]).fit()
    page = Page(home / "run")
    page.post("delete-class", name="typo")
    page.post("add-class", name="green")
    assert set(map(colour_of, list(page.view("class", "green"))[:20])) == {"green"}
    assert colour_of(next(iter(page.view("words", "red")))) == "red"
    page.post("rename-class", old="red", name="dark red")
    page.retrain()
    assert page.classes("predicted") == {"blue": 20, "dark red": 20, "green": 20}


def test_an_encoder_that_reads_no_text_says_how_to_get_one(home, caplog):
    project = Project(
        home / "run", home / "photos", classes="a,b", encoder=home / "encoder", overrides=FIELDS
    )
    with pytest.raises(
        UserError, match="reads no text; for one that does, fit again with --encoder"
    ):
        project.search("red")
    with pytest.raises(UserError, match="needs labels"):
        project.fit()
    assert "a, b have no label" in caplog.text


def test_a_corrected_name_does_not_stay_as_a_class(home):
    create(home, "blue,gren,red").label({"red00.png": "red"})
    assert create(home, "blue,green,red").fit()["class_names"] == ["blue", "green", "red"]


def test_a_description_stays_with_its_own_class(home):
    create(home, {"A": "blue thing", "green": "", "R": "red thing"}).fit()
    page = Page(home / "run")
    page.post("rename-class", old="A", name="B")
    page.post("add-class", name="A")
    page.post("merge-class", name="R", into="green")
    described = Project(home / "run").collection().dataset.descriptions
    assert described == {"A": "A", "B": "blue thing", "green": "green"}


def test_a_run_without_labels_can_be_evaluated(home):
    create(home, "blue,green,red").fit()
    assert TrainedRun.open(home / "run").evaluate().to_json()["labeled_counts"] == [0, 0, 0]
