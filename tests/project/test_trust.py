"""Checks, rounds, the promise, near copies and drift, as a user meets them."""

import contextlib
import json
import shutil

import frozen
import jax
import numpy as np
import onnxruntime
import pytest
import tiny
import weights
from frozen import colour_of
from page import Page
from PIL import Image
from sklearn.metrics import balanced_accuracy_score

from adsh_prg import Project
from adsh_prg.errors import UserError
from adsh_prg.inference.trained import TrainedRun
from adsh_prg.reporting import run_report
from adsh_prg.runs.folder import RunFolder

FIRST_LABELS = {"blue00.png": "blue", "blue01.png": "blue", "red00.png": "red", "red01.png": "red"}
GREEN_LABELS = {"green00.png": "green", "green01.png": "green"}


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    home = tmp_path_factory.mktemp("trust")
    frozen.write_photos(home / "photos", count=50)
    weights.write_dinov2(home / "encoder")
    return home


@pytest.fixture
def project(shared, tmp_path):
    """Its first model knows no green."""
    photos = shutil.copytree(shared / "photos", tmp_path / "photos")
    fields = frozen.QUICK | {"report": False}
    project = Project(tmp_path / "run", photos, encoder=shared / "encoder", overrides=fields)
    project.label(FIRST_LABELS)
    project.fit()
    return project


def truth_of(paths):
    return {path: colour_of(path) for path in paths}


def checked(project, count):
    """With the labels of green too."""
    project.label(GREEN_LABELS)
    paths = list(project.suggest(count, check=True).path)
    project.label(truth_of(paths))
    return paths


def test_checks_give_the_score_and_judge_every_round(project, tmp_path):
    assert "only a rough guide" in frozen.said_of(project.fit())
    paths = checked(project, 60)
    summary = project.fit()
    sampled = 60 + summary["sample"]["out_of_fold"]
    assert (summary["scored_split"], summary["scored_count"]) == ("check", sampled)
    assert (
        "150 examples = 6 labels that train + 84 without a label + 60 labelled checks."
        in frozen.said_of(summary)
    )
    assert summary["labeled_counts"] == [2, 2, 2]
    guesses = project.predict(paths).label
    assert summary["balanced_accuracy"] == balanced_accuracy_score(
        list(map(colour_of, paths)), guesses
    )
    assert [x["labels"] for x in summary["rounds"]] == [4, 6]
    assert summary["rounds"][0]["balanced_accuracy"] == pytest.approx(2 / 3)
    assert "The last round helped: +33.3 points" in frozen.said_of(summary)
    assert "Worth labelling next: 20 more training photos" in frozen.said_of(summary)
    assert summary["per_class_precision"] == [1, 1, 1]
    assert TrainedRun.open(project.folder).evaluate().to_json().items() <= summary.items()
    assert project.labels().set_index("path").source[paths].eq("check").all()
    report = run_report.write(project.folder).read_text()
    assert "Learning curve" in report
    assert "Accuracy against the share accepted" in report
    assert "precision at a recall of 90%" in report

    Page(project.folder).post("rename-class", old="blue", name="navy")
    assert project.fit()["rounds"] == summary["rounds"]  # The same labels are no new round.


def test_checks_and_their_copies_never_train_however_their_labels_come(project, tmp_path):
    project.label(GREEN_LABELS)
    table = project.suggest(20, check=True)
    assert table[["label", "guess", "confidence"]].isna().all(axis=None)
    assert list(project.suggest(5, check=True).path) == list(table.path[:5])
    assert not set(project.suggest(150).path) & set(table.path)

    photos, (moved, copied, *others) = tmp_path / "photos", table.path
    (photos / moved).rename(photos / f"moved_{moved}")
    pixels = np.array(Image.open(photos / copied))
    pixels[0, 0] ^= 1
    Image.fromarray(pixels).save(photos / "copy.png")
    answers = []
    for label in ("red", "blue"):
        given = dict.fromkeys([f"moved_{moved}", "copy.png", *others[:9]], label)
        again = Project(project.folder, labels=given)
        again.label(dict.fromkeys([copied, *others[9:-1]], label))
        summary = again.fit()
        answers.append(again.predict(photos))
        assert summary["labeled_counts"] == [2, 2, 2]
    assert answers[0].equals(answers[1])
    assert len(RunFolder(project.folder).require("split")["pool"]) == 151 - 20
    assert summary["checks"] == {"labeled": 19, "waiting": 1, "labeled_copies": 1}
    assert f"label {summary['sample']['missing']} more check(s)" in frozen.said_of(summary)
    assert set(again.audit().path) == {*FIRST_LABELS, *GREEN_LABELS}


def test_a_class_that_only_checks_have_counts_as_mistakes(project, caplog):
    project.label(truth_of(project.suggest(50, check=True).path))
    summary = project.fit()
    assert "only checks have the class(es) green" in caplog.text
    assert (summary["labeled_counts"], summary["per_class_recall"]) == ([2, 0, 2], [1, 0, 1])
    table = project.labels()
    assert project.count(table.path).high[1] == 150 - 4 - sum(
        table.source.eq("check") & table.label.ne("green")
    )


def test_a_check_that_is_saved_anew_is_still_one(project, tmp_path):
    (path,) = project.suggest(1, check=True).path
    Image.open(tmp_path / "photos" / path).rotate(90).save(tmp_path / "photos" / path)
    assert Project(project.folder, labels={path: "red"}).fit()["labeled_counts"] == [2, 2]


def test_a_damaged_earlier_model_is_left_out(project, caplog):
    checked(project, 50)
    project.fit()
    (project.folder / "earlier_models/round-1.npz").write_text("damaged")
    assert len(project.fit()["rounds"]) == 1
    assert "round-1.npz" in caplog.text


def test_checks_alone_make_no_model(shared, tmp_path):
    options = {"encoder": shared / "encoder", "overrides": frozen.QUICK}
    project = Project(tmp_path / "run", shared / "photos", **options)
    project.label(truth_of(project.suggest(150, check=True).path))
    with pytest.raises(UserError, match="two classes besides the checks'"):
        project.fit()
    with pytest.raises(UserError, match="photos that have no label, and there are none"):
        project.suggest(5, check=True)


def test_a_labelled_photo_in_the_sample_is_scored_by_a_model_without_its_label(project):
    """Only a model that has seen these wrong labels could agree with them."""
    project.label(GREEN_LABELS | {f"red{n}.png": f"odd{n}" for n in range(10, 13)})
    project.label(truth_of(project.suggest(150, check=True).path))
    summary = Project(project.folder, overrides={"folds": 0}).fit()
    assert (summary["scored_count"], summary["sample"]["out_of_fold"]) == (150, 9)
    assert summary["per_class_recall"][2:5] == [0, 0, 0]
    assert list(project.predict(["red10.png", "red11.png"]).label) == ["odd10", "odd11"]
    assert "no photo is left" in frozen.said_of(summary)


def test_several_draws_are_one_sample_and_leave_open_suggestions_alone(project, tmp_path):
    at_once = Project(shutil.copytree(project.folder, tmp_path / "copy")).suggest(90, check=True)
    for _ in range(3):
        project.label(truth_of(project.suggest(30, check=True).path))
    assert set(project.labels().query("source == 'check'").path) == set(at_once.path)
    suggested = project.suggest(20).path
    assert not set(project.suggest(30, check=True).path) & set(suggested)
    project.label(truth_of(suggested))
    assert sum(project.fit()["labeled_counts"]) == 24


def test_a_batch_that_joins_is_not_covered_until_its_checks_have_labels(project, tmp_path, caplog):
    checked(project, 75)
    score = project.fit()["balanced_accuracy_interval"]
    may = frozen.write_photos(tmp_path / "may", {"grey": (90, 90, 90)}, 40)
    joined = Project(project.folder, [tmp_path / "photos", may])
    summary = joined.fit()
    assert 10 < summary["checks"]["waiting"] < 30
    assert summary["balanced_accuracy_interval"] == score
    assert "No score or promise covers the 40 photo(s)" in caplog.text
    joined.predict(may)
    assert "this batch is unfamiliar" in caplog.text

    caplog.clear()
    waiting = joined.suggest(summary["checks"]["waiting"], check=True).path
    joined.label(dict.fromkeys(waiting, "red"))
    assert joined.fit()["sample"]["uncovered"] == 0
    joined.predict(may)
    assert "unfamiliar" not in caplog.text


@pytest.mark.parametrize("change", [{"label": ""}, {"setAside": True}])
def test_a_check_without_an_answer_never_makes_a_promise_easier(project, tmp_path, change):
    paths = checked(project, 60)
    page = Page(project.folder)
    for path in paths[:30:3]:
        page.change(path, **change)
    summary = project.fit()
    assert summary["sample"]["skipped"] == 10
    assert summary["balanced_accuracy_interval"][0] < 0.85
    assert not project.predict(tmp_path / "photos", precision=0.9).accepted.any()


def test_a_promised_recall_flags_its_class_in_the_table_and_in_both_exports(project, tmp_path):
    photos, recall = tmp_path / "photos", {"green": 0.9}
    project.label(GREEN_LABELS)
    project.fit()
    for wrong, message in [
        ({"green": 1}, "below 1"),
        ({"gren": 0.9}, "the classes are"),
        (0.9, "with its class"),
    ]:
        with pytest.raises(UserError, match=message):
            project.predict(photos, recall=wrong)
    with pytest.raises(UserError, match="needs 22 uniform checks of that class"):
        project.predict(photos, recall=recall)
    for _ in range(2):
        with contextlib.suppress(UserError):  # The first draw may be enough.
            checks = truth_of(project.suggest(check=True, recall=recall).path)
        # Some green things look red.
        project.label(checks | {x: "green" for x in checks if x < "red08" and "red" in x})
        project.fit()

    table = project.predict(photos, precision=0.8, recall=recall)
    is_flagged = table.flagged.eq("green")
    assert is_flagged[table.path.str.startswith("green")].all()
    assert (is_flagged & table.label.ne("green")).any()
    assert table.accepted.any()
    assert not (table.accepted & is_flagged & table.label.ne("green")).any()
    flags = "--precision=0.8", "--recall=green=0.9"
    tiny.call(["predict", project.folder, photos, *flags, f"--output={tmp_path / 'answers.csv'}"])
    written = [
        (row["accepted"], row["flagged"]) for row in frozen.rows_of(tmp_path / "answers.csv")
    ]
    assert written == list(
        zip(np.where(table.accepted, "yes", ""), table.flagged.fillna(""), strict=True)
    )

    pixels = np.stack([Image.open(photos / path) for path in table.path])
    tiny.call(["export", project.folder, *flags, f"--output={tmp_path / 'model.onnx'}"])
    model = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    project.export(tmp_path / "model.jax", precision=0.8, recall=recall)
    exported = jax.export.deserialize(bytearray((tmp_path / "model.jax").read_bytes())).call(pixels)
    for accepted, flagged in [
        model.run(["accepted", "flagged"], {"inputs": pixels}),
        (exported["accepted"], exported["flagged"]),
    ]:
        np.testing.assert_array_equal(accepted, table.accepted)
        np.testing.assert_array_equal(flagged, np.outer(is_flagged, [False, True, False]))


def test_a_count_never_excludes_what_was_labelled_by_hand(project, tmp_path):
    project.label(GREEN_LABELS)
    project.fit()
    project.label({f"red{number:02}.png": "blue" for number in range(40)})
    counts = project.count(tmp_path / "photos").set_index("label")
    assert counts["count"].tolist() == [90, 50, 10]
    assert counts.low["blue"] >= 42
    project.label({"red45.png": "purple"})
    assert project.count(["red45.png"]).values.tolist()[2:] == [
        ["red", 0, 0, 0],
        ["purple", 1, 1, 1],
    ]


def test_suggestions_that_were_left_open_become_checks_once_the_model_is_another(project):
    project.label(truth_of(project.suggest(60).path[:10]))
    checked(project, 60)
    summary = project.fit()
    assert summary["advice"]["photos"] == summary["sample"]["waiting"] > 10
    project.label(truth_of(project.suggest(summary["advice"]["photos"], check=True).path))
    assert project.fit()["sample"]["unanswered"] == 0


def test_new_photos_are_scored_row_by_row_with_a_precision_and_a_warning(project, tmp_path, caplog):
    for part in ("train", "val", "test"):
        frozen.write_photos(tmp_path / "new" / part, {part: (90, 90, 90 + len(part))}, 10)
    paths = [str(file.relative_to(tmp_path / "new")) for file in (tmp_path / "new").glob("*/*")]
    scores = project.evaluate(tmp_path / "new", dict.fromkeys(paths, "blue"))
    assert scores["scored_count"] == 30
    assert len(scores["per_class_precision_interval"]) == 2
    assert "this batch is unfamiliar" in caplog.text


def test_a_promise_needs_enough_uniform_checks_and_marks_answers(project, tmp_path, caplog):
    photos = tmp_path / "photos"
    for precision in (0, 1, 95, float("nan")):
        with pytest.raises(UserError, match="above 0 and below 1"):
            project.predict(photos, precision=precision)
    with pytest.raises(UserError, match="at least 45 more uniform checks"):
        project.predict(photos, precision=0.95)

    paths = checked(project, 60)
    project.fit()
    (photos / "broken.png").write_text("no picture")
    table = project.predict(photos, unknown=True, precision=0.95).set_index("path")
    assert list(table.columns[-2:]) == ["familiarity", "accepted"]
    is_sure = table.confidence >= table.confidence[paths].min()
    assert table.accepted.dtype == bool
    assert table.accepted[is_sure].equals(table.label[is_sure].notna())
    assert not table.accepted[table.label.isna()].any()
    assert table.accepted.sum() > 100

    project.label(dict.fromkeys(paths[::2], "red"))
    project.fit()
    assert project.predict(photos, precision=0.95).accepted.sum() == 0
    assert "Even the surest answers are wrong too often" in caplog.text
    Page(project.folder).post("merge-class", name="red", into="blue")
    with pytest.raises(UserError, match="merged or deleted since"):
        project.predict(photos, precision=0.95)


def test_a_test_set_gives_the_curve_and_the_promise_for_vectors(tmp_path):
    rng, truth = np.random.default_rng(0), np.arange(300) % 3
    x = (np.eye(3, 8)[truth] * 8 + rng.normal(size=(300, 8))).astype(np.float32)
    for count in (3, 9):
        labels = np.where(np.arange(200) < count, truth[:200], -1)
        arrays = {"x_train": x[:200], "y_train": labels, "x_test": x[200:], "y_test": truth[200:]}
        np.savez(tmp_path / "data.npz", **arrays)
        project = Project(tmp_path / "run", tmp_path / "data.npz")
        summary = project.fit()
    assert [x["labels"] for x in summary["rounds"]] == [3, 9]
    assert project.predict(x, precision=0.9).accepted.sum() > 250
    with pytest.raises(UserError, match="checks need a folder of photos"):
        project.suggest(check=True)


def test_near_copies_are_listed_reported_and_held_out_together(shared, tmp_path, caplog):
    photos = tmp_path / "photos"
    shutil.copytree(shared / "photos", photos / "train")
    for original, copy in [("red00", "train/twin"), ("red01", "train/red99"), ("red05", "test/a")]:
        pixels = np.array(Image.open(photos / f"train/{original}.png"))
        pixels[0, 0] ^= 1
        (photos / copy).parent.mkdir(exist_ok=True)
        Image.fromarray(pixels).save(photos / f"{copy}.png")
    labels = {f"train/{path}": label for path, label in FIRST_LABELS.items()}
    labels |= {"train/twin.png": "blue", "train/red99.png": "red", "test/a.png": "red"}
    project = Project(
        tmp_path / "run", photos, labels, encoder=shared / "encoder", overrides=frozen.QUICK
    )
    project.fit()
    scored = RunFolder(project.folder).read_arrays("folds")["rows"]
    assert "train/red99.png" not in np.take(project.collection().names, scored)
    assert "train/red00.png is 'red' and train/twin.png is 'blue'" in caplog.text
    assert "train/red05.png and test/a.png" in caplog.text
    assert project.duplicates().groupby("group").path.agg(list).tolist() == [
        ["test/a.png", "train/red05.png"],
        ["train/red00.png", "train/twin.png"],
        ["train/red01.png", "train/red99.png"],
    ]
    train = project.collection().dataset.train
    groups = dict(zip(train.names, train.groups, strict=True))
    assert groups["train/red01.png"] == groups["train/red99.png"] != groups["train/red02.png"]


def test_a_strange_batch_gets_a_warning_and_an_export_can_refuse_it(project, tmp_path, caplog):
    project.label(GREEN_LABELS)
    project.fit()
    usual = frozen.write_photos(tmp_path / "usual", count=10)
    strange = frozen.write_photos(tmp_path / "strange", {"grey": (90, 90, 90)}, 30)
    for ask in (project.predict, project.count):
        caplog.clear()
        ask(usual)
        assert "unfamiliar" not in caplog.text
        ask(strange)
        assert "the counts may not hold" in caplog.text

    Page(project.folder).post("merge-class", name="red", into="blue")
    assert project.predict(usual, unknown=True).label.count() > 24
    files = [*sorted(usual.iterdir()), *sorted(strange.iterdir())]
    pixels, table = np.stack([Image.open(x) for x in files]), project.predict(files, unknown=True)
    project.export(tmp_path / "model.onnx", unknown=True)
    assert "holds the features of 150 training images" in caplog.text
    model = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    probabilities, familiarity = model.run(None, {"inputs": pixels})
    np.testing.assert_allclose(probabilities.max(1), table.confidence, atol=1e-3)
    np.testing.assert_allclose(familiarity, table.familiarity, atol=0.01, rtol=1e-3)
    about = {k: json.loads(v) for k, v in model.get_modelmeta().custom_metadata_map.items()}
    assert list(familiarity < about["familiarity_cutoffs"]["0.95"]) == list(table.label.isna())
    assert about["resample"] == Image.Resampling.BICUBIC

    project.export(tmp_path / "model.jax", unknown=True)
    exported = jax.export.deserialize(bytearray((tmp_path / "model.jax").read_bytes()))
    np.testing.assert_allclose(exported.call(pixels)["familiarity"], familiarity, 1e-3, 0.01)


def test_the_page_draws_checks_and_shows_their_guess_nowhere(project, tmp_path):
    page = Page(project.folder)
    page.post("draw-checks", count=50)
    frozen.write_photos(tmp_path / "photos", {"aqua": (40, 200, 200)}, 5)  # All positions move.
    page.retrain()
    ids = page.post("order", view="checks", name="")
    assert not any(x["guess"] for x in page.post("photos?generation=1", ids=ids, view="checks"))
    checks = page.view("checks")
    assert project.labels().query("source == 'check'").label.isna().sum() == len(checks)
    assert len(checks) == page.state()["waitingChecks"]
    assert sum(not path.startswith("aqua") for path in checks) == 50
    assert not any(x["guess"] for path, x in page.view("all").items() if path in checks)
    for view in [("next",), ("unfamiliar",), ("class", "blue"), ("class", "red")]:
        assert not checks.keys() & page.view(*view).keys()

    page.label(**{path[:-4]: colour_of(path) for path in checks})
    page.undo()
    assert list(page.view("checks")) == list(checks)[-1:]
    page.label(**{path[:-4]: colour_of(path) for path in page.view("checks")})
    state = page.retrain()
    assert (state["checks"], state["changes"]) == (len(checks), 0)
    assert " check photos in all " in state["score"]["examples"]
    assert page.classes().items() >= {"blue": 2, "green": 0, "red": 2}.items()


def test_a_test_photo_is_not_scored_if_the_label_of_its_copy_trains(shared, tmp_path):
    photos = tmp_path / "photos"
    shutil.copytree(shared / "photos", photos / "train")
    (photos / "test").mkdir()
    for name in ("blue09.png", "red09.png"):
        (photos / "train" / name).rename(photos / "test" / name)
    pixels = np.array(Image.open(photos / "train/red00.png"))
    pixels[0, 0] ^= 1
    Image.fromarray(pixels).save(photos / "test/copy.png")
    labels = {f"train/{path}": label for path, label in FIRST_LABELS.items()}
    labels |= {"test/blue09.png": "blue", "test/red09.png": "red", "test/copy.png": "red"}
    project = Project(
        tmp_path / "run", photos, labels, encoder=shared / "encoder", overrides=frozen.QUICK
    )
    summary = project.fit()
    assert (summary["scored_split"], summary["scored_count"]) == ("test", 2)
    assert TrainedRun.open(project.folder).evaluate().scored_count == 2
