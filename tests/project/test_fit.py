import json
import shutil

import frozen
import jax
import numpy as np
import onnxruntime
import pytest
import tiny
import weights
from frozen import colour_of, rows_of
from PIL import Image
from sklearn.base import clone

from adsh_prg import Classifier, Project
from adsh_prg.config import load_config
from adsh_prg.config.fields import FIELDS
from adsh_prg.data.labels.columns import Columns
from adsh_prg.errors import Occupied, Stopped, UserError
from adsh_prg.inference.embed import write_features
from adsh_prg.inference.export import write_export
from adsh_prg.inference.new_labels import evaluate_on
from adsh_prg.inference.predict import Unknown, write_predictions
from adsh_prg.inference.trained import TrainedRun
from adsh_prg.project.settings import Given
from adsh_prg.reporting import run_report
from adsh_prg.runs import renewal
from adsh_prg.runs.folder import RunFolder
from adsh_prg.runs.results import writing
from adsh_prg.training import run as training


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = frozen.write_project(tmp_path_factory.mktemp("frozen"))
    frozen.fit(home, frozen.write_labels(home / "labels.csv", blue=6, green=3, red=1))
    return home


@pytest.fixture(scope="module")
def run(home):
    return TrainedRun.open(home / "run")


def test_every_photo_gets_its_class_from_as_little_as_one_label(home, run, tmp_path):
    write_predictions(run.predictor, [str(home / "photos")], tmp_path / "out.csv")
    rows = rows_of(tmp_path / "out.csv")
    assert list(rows[0]) == ["path", "label", "confidence", "blue", "green", "red"]
    assert [row["label"] for row in rows] == [*["blue"] * 20, *["green"] * 20, *["red"] * 20]


def test_the_score_is_cross_validated_and_the_report_shows_photos(home, run):
    summary = run.folder.require("summary")
    assert (summary["scored_split"], summary["scored_count"]) == ("cross-validated", 9)
    assert (summary["per_class_recall"], summary["labeled_counts"]) == ([1, 1, None], [6, 3, 1])
    assert run.evaluate().to_json().items() <= summary.items()
    page = run_report.write(home / "run").read_text()
    assert page.count("data:image/jpeg") == 18
    assert "no random sample" in page


def test_a_held_out_label_is_never_learnt_from(home, tmp_path):
    """The labels are unrelated to the photos, and the head could learn them by heart."""
    names = sorted(path.name for path in (home / "photos").iterdir())
    coins = np.random.default_rng(0).permutation(60) % 2
    rows = [f"{name},{'ab'[coin]}" for name, coin in zip(names, coins, strict=True)]
    (tmp_path / "labels.csv").write_text("\n".join(["path,label", *rows]))
    fields = {"optimizer.weight_decay": 0}
    summary = frozen.fit(home, tmp_path / "labels.csv", tmp_path / "run", fields)
    write_predictions(
        TrainedRun.open(tmp_path / "run").predictor, [str(home / "photos")], tmp_path / "p.csv"
    )
    learnt = np.mean([row["label"] == "b" for row in rows_of(tmp_path / "p.csv")] == coins)
    assert summary["balanced_accuracy"] < 0.65 < learnt - 0.1


def test_a_bare_folder_gets_suggestions_that_cover_its_clusters(home, tmp_path):
    assert frozen.fit(home, workdir=tmp_path / "run") is None
    with pytest.raises(UserError, match="no model yet"):
        TrainedRun.open(tmp_path / "run")
    assert set(Project(tmp_path / "run").suggest(3).path.map(colour_of)) == {*frozen.COLOURS}


def test_audit_finds_a_wrong_label_and_suggest_keeps_the_groups(home, tmp_path):
    labels = frozen.write_labels(tmp_path / "labels.csv", blue=6, green=3, red=1)
    more = "".join(f"red{number:02}.png,,site\n" for number in range(1, 20))
    text = labels.read_text().replace("label", "label,group", 1)
    labels.write_text(f"{text}green10.png,blue\n{more}")
    project = Project(home / "run", labels=labels)
    first, second, *_ = project.audit().to_dict("records")
    assert list(first.values())[:3] == ["green10.png", "blue", "green"]
    assert first["score"] > 0.9 > second["score"]
    rows = project.suggest(100).fillna("")
    groups = set(zip(rows.path.map(colour_of), rows.group, strict=True))
    assert groups == {("blue", ""), ("green", ""), ("red", "site")}
    assert len(rows) == 60 - 11


def test_unfamiliar_photos_get_no_label(run, tmp_path):
    new = frozen.write_photos(tmp_path / "new", {"blue": (40, 40, 200), "white": (250,) * 3}, 10)
    (new / "zz.png").write_bytes(b"")
    unknown = Unknown.of(run.folder, 0.95)
    write_predictions(run.predictor, [str(new)], tmp_path / "out.csv", unknown)
    *rows, unreadable = rows_of(tmp_path / "out.csv")
    assert list(rows[0])[-1] == "familiarity"
    assert [row["label"] for row in rows[:10]].count("blue") > 5
    assert {row["label"] for row in rows[10:]} == {""}
    assert list(unreadable.values()) == ["zz.png", *[""] * 6]


def test_new_photos_are_counted_and_scored_without_those_that_were_learnt(home, run, tmp_path):
    for name, count in [("blue", 9), ("red", 3)]:
        frozen.write_photos(tmp_path / "new" / name, {name: frozen.COLOURS[name]}, count)
    shutil.copy(home / "photos/blue00.png", tmp_path / "new/blue/known.png")
    rows = Project(home / "run").count(tmp_path / "new").to_dict("records")
    assert [(x["label"], int(x["count"])) for x in rows] == [("blue", 10), ("green", 0), ("red", 3)]
    assert all(int(row["low"]) <= int(row["count"]) <= int(row["high"]) for row in rows)

    sheet = evaluate_on(run, tmp_path / "new", [], Columns()).to_json()
    assert sheet["confusion_matrix"] == [[9, 0, 0], [0, 0, 0], [0, 0, 3]]
    (tmp_path / "new/red").rename(tmp_path / "new/pink")
    with pytest.raises(UserError, match=r"(?s)does not know.*'pink'"):
        evaluate_on(run, tmp_path / "new", [], Columns())


def test_both_exports_and_embedded_features_agree_with_predict(home, run, tmp_path):
    files = [str(home / f"photos/{name}07.png") for name in frozen.COLOURS]
    write_features(Given.read(frozen.fields(home)).settings(), files, tmp_path / "features.npz")
    saved = np.load(tmp_path / "features.npz")
    assert (saved["paths"].tolist(), saved["features"].shape) == (files, (3, 64))
    expected = next(run.predictor.probabilities(saved["features"]))
    assert expected.argmax(1).tolist() == [0, 1, 2]

    images = np.stack([Image.open(file) for file in files])
    for name in ("model.jax", "model.onnx"):
        write_export(run.predictor, tmp_path / name)
    exported = jax.export.deserialize(bytearray((tmp_path / "model.jax").read_bytes()))
    np.testing.assert_allclose(exported.call(images)["probabilities"], expected, atol=1e-4)
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    np.testing.assert_allclose(session.run(None, {"inputs": images})[0], expected, atol=1e-4)
    metadata = session.get_modelmeta().custom_metadata_map
    assert json.loads(metadata["class_names"]) == list(frozen.COLOURS)


def test_another_encoder_is_refused(home, tmp_path):
    other = {"encoder.name": weights.write_dinov2(tmp_path / "other", seed=1)}
    with pytest.raises(UserError, match="not the encoder that this model was trained on"):
        _ = TrainedRun.open(home / "run", other).predictor.frame


def test_a_repeated_fit_keeps_a_whole_model_wherever_it_ends(home, tmp_path, monkeypatch):
    workdir = shutil.copytree(home / "run", tmp_path / "run")
    (workdir / "notes.txt").write_text("mine")
    labels = frozen.write_labels(tmp_path / "labels.csv", blue=6, green=3)

    def stop(*arguments, **options):
        raise Stopped

    for module, name, classes in [(writing, "write_results", 3), (renewal.shutil, "copytree", 2)]:
        with monkeypatch.context() as patch:
            patch.setattr(module, name, stop)
            with pytest.raises(Stopped):
                frozen.fit(home, labels, workdir)
        assert len(TrainedRun.open(workdir).predictor.class_names) == classes

    frozen.fit(home, home / "labels.csv", workdir)
    assert not [path for path in workdir.glob(".*") if path.is_dir()]
    assert (workdir / "notes.txt").read_text() == "mine"
    models = RunFolder(workdir).require("history")["models"]
    assert [model["labeled_counts"] for model in models] == [[6, 3, 1], [6, 3], [6, 3, 1]]
    with pytest.raises(UserError, match="give it more --labels"):
        frozen.fit(home, workdir=workdir)


def test_a_run_has_the_keys_of_the_scores_and_no_trace_of_a_trainer(home, run):
    released = json.loads((tiny.ROOT / "tests/released/format_3/names/summary.json").read_text())
    of_steps = {"step", "method", "loss", "steps_per_second", "median_of_last_20"}
    assert run.folder.require("summary").keys() == released.keys() - of_steps | {"advice", "photos"}
    assert not {"method", "steps", "model"} & run.folder.require("config").keys()
    assert not {"checkpoints", "metrics.jsonl"} & {path.name for path in (home / "run").iterdir()}


def test_a_damaged_model_or_an_edited_config_is_named(home, tmp_path):
    workdir = shutil.copytree(home / "run", tmp_path / "run")
    config = (workdir / "config.json").read_text()
    (workdir / "config.json").write_text(config.replace('"blue"', '"navy"'))
    with pytest.raises(UserError, match=r"was edited.*class_names"):
        TrainedRun.open(workdir)
    (workdir / "probe.npz").write_bytes((workdir / "probe.npz").read_bytes()[:300])
    with pytest.raises(UserError, match=r"probe\.npz is missing or damaged"):
        TrainedRun.open(workdir)
    assert frozen.fit(home, home / "labels.csv", workdir)["labeled_counts"] == [6, 3, 1]


def test_a_new_fit_removes_the_old_checkpoints_and_keeps_the_users(tmp_path, monkeypatch):
    home = shutil.copytree(tiny.ROOT / "tests/released/format_2", tmp_path / "copy")
    monkeypatch.chdir(home)
    (home / "prg/checkpoints/best.onnx").write_text("mine")
    frozen.fit(home, "labels.csv", "prg")
    assert [path.name for path in (home / "prg/checkpoints").iterdir()] == ["best.onnx"]


def test_a_loaded_run_keeps_its_settings(home):
    loaded = Classifier.load(home / "run")
    assert (loaded.config, loaded.method) == ("frozen", "auto")
    assert loaded.overrides == {**frozen.QUICK, "encoder.name": str(home / "encoder")}
    images = np.stack([Image.open(file) for file in sorted((home / "photos").iterdir())])
    labels = np.full(60, None)
    labels[[*range(6), 20, 21, 22, 40]] = ["blue"] * 6 + ["green"] * 3 + ["red"]
    again = clone(loaded).fit(images, labels)
    np.testing.assert_allclose(again.predict_proba(images), loaded.predict_proba(images), atol=1e-4)


def test_fit_replaces_no_network_and_no_foreign_file(home, tmp_path):
    old = shutil.copytree(tiny.ROOT / "tests/released/format_1/finished", tmp_path / "old")
    with pytest.raises(Occupied, match="holds a network"):
        frozen.fit(home, home / "labels.csv", old)
    with pytest.raises(UserError, match="run `adsh-prg fit`"):
        Project(old)
    (tmp_path / "review.csv").write_text("mine")
    with pytest.raises(Occupied, match=r"review\.csv"):
        frozen.fit(home, home / "labels.csv", tmp_path)


def test_the_classifier_takes_vectors_with_one_label_each_and_no_pool(tmp_path):
    vectors = np.float32([[0, 0], [5, 0], [0, 5]])
    classifier = Classifier(config="frozen").fit(vectors, ["a", "b", "c"])
    classifier.save(tmp_path / "model")
    assert Classifier.load(tmp_path / "model").predict(vectors + 0.3).tolist() == ["a", "b", "c"]


@pytest.mark.slow
def test_the_classifier_takes_images_and_a_run_starts_from_another(home, tmp_path):
    images = np.stack([Image.open(file) for file in sorted((home / "photos").iterdir())])
    truth = np.repeat([0, 1, 2], 20)
    classifier = Classifier(config="frozen", overrides=frozen.fields(home))
    assert classifier.fit(images, np.where(np.arange(60) % 10, -1, truth)).score(images, truth) == 1
    fields = {"init_from": home / "run", "steps": 1, "optimizer.learning_rate": 1e-9}
    fields |= {name: value for name, value in frozen.fields(home).items() if name in FIELDS}
    fields |= {"data.labels": home / "labels.csv", "split.holdout": 0}
    training.train(load_config("frozen", fields), tmp_path)
    earlier, later = (Classifier.load(x).predict_proba(images) for x in (home / "run", tmp_path))
    np.testing.assert_array_equal(later.argmax(1), earlier.argmax(1))
    arrays = (TrainedRun.open(x).predictor.arrays for x in (tmp_path, home / "run"))
    np.testing.assert_allclose(*(each["params.head.kernel"] for each in arrays), atol=1e-6)


def test_a_method_trains_on_the_features_as_on_plain_data(home, tmp_path):
    fields = {**frozen.fields(home), "data.labels": home / "labels.csv", "report": False}
    fields = {name: value for name, value in fields.items() if name in FIELDS}
    training.train(load_config("frozen", {**fields, "steps": 60, "ema_decay": 0.5}), tmp_path)
    write_predictions(
        TrainedRun.open(tmp_path).predictor, [str(home / "photos")], tmp_path / "p.csv"
    )
    assert all(row["label"] == colour_of(row["path"]) for row in rows_of(tmp_path / "p.csv"))


@pytest.mark.slow
def test_the_commands_go_from_a_folder_to_sorted_photos(home, tmp_path):
    photos = home / "photos"
    for arguments, said in [
        (["fit", photos, *frozen.flags(home)], "adsh-prg review runs/photos"),
        (["suggest", "runs/photos", "--count=6", "--output=next.csv"], "6 suggestions"),
        (["fit", "runs/photos", f"--labels={home}/labels.csv"], "cross-validated"),
        (["predict", "runs/photos", photos, "--output=p.csv", "--unknown", "--sort-into=to"], "60"),
        (["audit", "runs/photos", "--output=audit.csv"], "10 labels"),
        (["labels", "runs/photos", "--output=all.csv"], "50 labels are predictions"),
        (["report", "runs/photos"], "report.html"),
        (["evaluate", "runs/photos"], "9 cross-validated"),
        (["count", "runs/photos", photos, "--output=count.csv"], "60 images"),
        (["evaluate", "runs/photos", "--on=to"], "accuracy 100.0%"),
        (["embed", photos, "--output=features.npz", *frozen.flags(home)], "60 images"),
    ]:
        assert said in tiny.command(arguments, cwd=tmp_path)
    namesake = frozen.write_photos(tmp_path / "photos")
    assert "give a --workdir" in tiny.command(["fit", namesake], code=1, cwd=tmp_path)
