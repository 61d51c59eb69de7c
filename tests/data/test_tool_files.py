"""The files of labelling tools. tests/data/test_other_tools.py has the tools themselves."""

import json

import frozen
import pytest
import tiny

from adsh_prg import Project
from adsh_prg.data.sources import load_dataset
from adsh_prg.errors import UserError

OUTPUTS = {
    "label-studio": "t.json",
    "cvat": "a.xml",
    "fiftyone": "l.json",
    "huggingface": "m.jsonl",
}


def choice(*labels, **more):
    return {"result": [{"type": "choices", "value": {"choices": labels}}], **more}


def labels_from(home, name, content):
    (home / name).write_text(content if isinstance(content, str) else json.dumps(content))
    dataset = load_dataset(str(home / "photos"), [str(home / name)], needs_labels=False)
    each = zip(dataset.train.names, dataset.train.labels, strict=True)
    return {path: dataset.class_names[label] for path, label in each if label >= 0}


@pytest.fixture
def home(tmp_path):
    frozen.write_photos(tmp_path / "photos", count=6)
    (tmp_path / "synsets.txt").write_text("a\nb c\n")
    return tmp_path


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "studio.json",
            [
                {
                    "data": {"image": "/data/upload/1/0a1b2c3d-blue00.png"},
                    "annotations": [choice("a")],
                },
                {
                    "data": {"image": "red00.png"},
                    "annotations": [choice("b c"), choice("a", was_cancelled=True)],
                },
                {"data": {"image": "red01.png"}, "annotations": [], "predictions": [choice("a")]},
            ],
        ),
        (
            "min.json",
            [
                {
                    "image": "s3://b/blue00.png",
                    "kind": "a",
                    "id": 1,
                    "annotator": 1,
                    "lead_time": 2.5,
                },
                {
                    "image": "s3://b/red00.png",
                    "kind": {"choices": ["b c"]},
                    "id": 2,
                    "annotator": 1,
                },
            ],
        ),
        (
            "annotations.xml",
            '<annotations><image name="blue00.png"><tag label="a"/></image>'
            '<image name="red00.png">'
            '<tag label="b c" source="manual"/><tag label="a" source="auto"/>'
            "</image></annotations>",
        ),
        ("default.txt", "blue00.png 0\nred00.png 1\nred01.png\n"),
        (
            "labels.json",
            {
                "classes": ["a", "b c"],
                "labels": {
                    "blue00": 0,
                    "red00": {"label": "b c"},
                    "red01": {"label": 0, "confidence": 0.9},
                    "red02": None,
                },
            },
        ),
    ],
)
def test_each_format_gives_the_labels_of_people_alone(home, name, content):
    assert labels_from(home, name, content) == {"blue00.png": "a", "red00.png": "b c"}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (
            "a.json",
            [{"data": {"image": "red00.png"}, "annotations": [choice("a", "b")]}],
            "one class here",
        ),
        ("a.json", [{"image": "red00.png", "choice": {"choices": ["a", "b"]}}], "one class here"),
        ("a.json", {"labels": {"red00": ["a", "b"]}}, "one class here"),
        ("a.jsonl", '{"path": "red00.png", "label": ["a", "b"]}', "one class here"),
        ("a.txt", "red00.png 0 1", "one class here"),
        ("a.txt", "red00.png 2", "has the label 2, and synsets.txt has 2"),
        ("a.json", '[{"data": ', "is damaged, or is no JSON"),
        ("a.json", "[" * 100_000, "is damaged, or is no JSON"),
        ("a.json", [{"data": 3}], "is damaged"),
        ("a.json", {"images": [], "annotations": []}, "is none of Label Studio's"),
        ("a.xml", "<annotations><image", "is damaged, or is no XML"),
        ("a.xml", "<annotation><filename/></annotation>", "is none of Label Studio's"),
        (
            "a.xml",
            '<annotations><image name="a"><box label="a"/></image></annotations>',
            "has boxes",
        ),
        ("a.xml", '<!DOCTYPE a [<!ENTITY b "c">]><annotations>&b;</annotations>', "never expanded"),
    ],
    ids=range(14),
)
def test_a_damaged_or_foreign_file_is_named(home, name, content, message):
    with pytest.raises(UserError, match=message):
        labels_from(home, name, content)


def test_what_is_handed_over_comes_back_without_a_guess_and_a_check_has_none(home):
    frozen.weights.write_dinov2(home / "encoder")
    frozen.fit(home, frozen.write_labels(home / "labels.csv", blue=2, red=2))
    checks = set(Project(home / "run").suggest(3, check=True).path)
    for tool, name in OUTPUTS.items():
        tiny.call(["labels", home / "run", f"--format={tool}", f"--output={home / name}"])
        assert labels_from(home, name, (home / name).read_text()) == frozen.FROM_FILE
    tasks = json.loads((home / "t.json").read_text())
    guessed = {x["data"]["image"].rpartition("/")[2] for x in tasks if x["predictions"]}
    assert (len(guessed), guessed & {*checks, *frozen.FROM_FILE}) == (11, set())
    assert labels_from(home, "l.predictions.json", (home / "l.predictions.json").read_text()) == {}

    output = f"--output={home / 'checks.json'}"
    tiny.call(["suggest", home / "run", "--check", "--count=3", "--format=label-studio", output])
    tasks = json.loads((home / "checks.json").read_text())
    assert not any(task["predictions"] for task in tasks)
    (home / "checks.json").write_text(
        json.dumps([x | {"annotations": [choice("red")]} for x in tasks])
    )
    assert (
        frozen.fit(home, [home / "labels.csv", home / "checks.json"], "other")["checks"]["labeled"]
        == 3
    )


def test_fiftyones_numbers_mean_its_classes_however_they_are_written(home):
    labels = {"blue00": "0", "blue01": 1.0, "red00": "7", "red01": -1}
    found = labels_from(home, "labels.json", {"classes": ["a", "b", "7"], "labels": labels})
    assert found == {"blue00.png": "a", "blue01.png": "b", "red00.png": "7"}
    with pytest.raises(UserError, match=r"blue00 has the label 0\.5"):
        labels_from(home, "labels.json", {"classes": ["a", "b"], "labels": {"blue00": 0.5}})
