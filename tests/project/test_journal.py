"""A label is never lost, and never passes to another photo."""

import os
import shutil

import frozen
import numpy as np
import onnxruntime
import pytest
from frozen import FROM_FILE, given
from page import Page, read_cells, write_cells
from PIL import Image, PngImagePlugin

from adsh_prg import Classifier, Project
from adsh_prg.errors import UserError
from adsh_prg.files import check_output
from adsh_prg.inference.trained import TrainedRun
from adsh_prg.project.labels import review_file, store


@pytest.fixture
def home(small):
    return small


@pytest.fixture
def page(home):
    return Page(home / "run")


def test_labels_follow_photos_that_swap_names_or_get_new_metadata(home, page):
    page.label(green00="green", red05="red", green01="green")
    photos, note = home / "photos", PngImagePlugin.PngInfo()
    for old, new in [("green00", "x"), ("red05", "green00"), ("x", "red05")]:
        (photos / f"{old}.png").rename(photos / f"{new}.png")
    note.add_text("Rating", "5")
    Image.open(photos / "green01.png").copy().save(photos / "green01.png", pnginfo=note)
    expected = {"green00.png": "red", "green01.png": "green", "red05.png": "green"}
    assert given(home / "run") == FROM_FILE | expected
    assert {row[0]: row[1] for row in read_cells(home / "run/review.csv")[1:]} == expected


def test_a_label_is_held_back_while_its_name_holds_another_picture(home, page, caplog):
    page.label(green00="green")
    kept = shutil.move(home / "photos/green00.png", home / "kept.png")
    Image.new("RGB", (28, 28), "white").save(home / "photos/green00.png")
    assert given(home / "run") == FROM_FILE
    assert "held back:\n  green00.png: green" in caplog.text
    assert len(read_cells(home / "run/review.csv")) == 1
    later = Page(home / "run")
    assert later.view("held")["green00.png"]["guess"] == "green"
    later.label(green00="white")
    shutil.move(kept, home / "photos/back.png")
    assert given(home / "run") == FROM_FILE | {"green00.png": "white", "back.png": "green"}


def test_a_stale_copy_changes_only_what_was_edited_in_it(home, page):
    page.label(green00="green", green01="green", green02="green")
    header, first, second, _ = read_cells(table := home / "run/review.csv")
    page.label(green03="green")
    page.post("rename-class", old="green", name="lime")
    notices = []
    for label in ("red", "green"):  # A spreadsheet saves it twice, and the edit is taken back.
        write_cells(table, [[*header, "notes"], [first[0], label, "", "", "", "=odd"], second])
        expected = {"green00.png": label.replace("green", "lime"), "green01.png": "lime"}
        assert page.labels() == FROM_FILE | expected | {"green03.png": "lime"}
        notices += page.state()["notices"]
    assert "withdrew:\n  green00.png: lime\n  green02.png: lime" in notices[0]
    page.label(green00="blue")
    assert read_cells(table)[1][:4] == ["green00.png", "blue", "", "'=odd"]


def test_two_copies_of_one_revision_both_count_and_one_copy_may_delete_what_it_added(home, page):
    page.label(green00="green", green01="green")
    header, first, second = read_cells(table := home / "run/review.csv")
    for rows in [
        [["green00.png", "red"], second, ["blue05.png", "red"]],
        [["green00.png", "red"], second],
        [first, ["green01.png", "blue"]],
    ]:
        write_cells(table, [header, *rows])
        labels = page.labels()
    assert labels == FROM_FILE | {"green00.png": "red", "green01.png": "blue"}


@pytest.mark.parametrize("is_page_open", [True, False])
def test_rows_that_are_renamed_with_their_files_stay_with_their_pictures(home, page, is_page_open):
    page.label(green00="green", green01="green", red05="red")
    moves = {"green00.png": "new.png", "green01.png": "green00.png", "red05.png": "green01.png"}
    for old, new in moves.items():
        (home / "photos" / old).rename(home / "photos" / new)
    header, *rows = read_cells(table := home / "run/review.csv")
    write_cells(table, [header, *([moves[path], *rest] for path, *rest in rows)])
    if is_page_open:
        page.wait_until(lambda state: state["generation"] > 1)
    expected = {"new.png": "green", "green00.png": "green", "green01.png": "red"}
    assert given(home / "run") == FROM_FILE | expected


def test_a_duplicate_that_is_set_aside_and_deleted_leaves_its_original_alone(home):
    shutil.copy(home / "photos/red00.png", home / "photos/copy.png")
    with pytest.raises(UserError, match="the same picture"):
        Project(home / "run").label({"red00.png": "red", "copy.png": "blue"})
    Page(home / "run").change("copy.png", setAside=True)
    (home / "photos/copy.png").unlink()
    assert given(home / "run") == FROM_FILE


def test_a_label_file_can_still_correct_the_photos_of_a_renamed_or_deleted_class(home, page):
    page.post("rename-class", old="red", name="crimson")
    page.post("delete-class", name="blue")
    labels = home / "labels.csv"
    labels.write_text(
        labels.read_text().replace("00.png,red", "00.png,x").replace("0.png,blue", "0.png,y")
    )
    assert given(home / "run") == {"blue00.png": "y", "red00.png": "x", "red01.png": "crimson"}
    assert "reviewed" not in set(Project(home / "run").labels().source)


def test_deleted_rows_go_back_to_the_label_file_and_a_deleted_table_is_written_again(home, page):
    page.label(blue00="red", green00="green")
    (table := home / "run/review.csv").unlink()
    assert page.labels()["blue00.png"] == "red"
    write_cells(table, read_cells(table)[::2])
    assert page.labels() == FROM_FILE | {"green00.png": "green"}
    page.post("undo", revision=page.state()["lastStep"]["revision"])
    assert page.labels() == FROM_FILE | {"blue00.png": "red", "green00.png": "green"}


def test_a_table_that_cannot_be_read_or_replaced_costs_nothing(home, page, monkeypatch):
    page.label(green00="green")
    table = home / "run/review.csv"
    table.write_text(wrong := table.read_text() + "green01.png,green,perhaps\n")
    assert "row 3" in page.state()["notices"][0]
    assert "row 3" in page.change("green02.png", 400, label="green")["error"]
    assert table.read_text() == wrong

    def refuse(*arguments):
        raise PermissionError("Excel has it open")

    table.write_text("path,label\ngreen00.png,green\ngreen01.png,green\n")
    monkeypatch.setattr(review_file.ReviewTable, "write", refuse)
    page.label(green02="green")
    assert list(given(home / "run").values()).count("green") == 3


def test_a_read_only_or_moved_run_answers_and_refuses_labels(home, page, monkeypatch):
    (home / "run/review.csv").write_text("path,label\ngreen00.png,green\n")
    before = sorted(os.listdir(home / "run"))
    with monkeypatch.context() as patch:
        patch.setattr(store, "is_writable", lambda path: False)
        assert given(home / "run") == FROM_FILE | {"green00.png": "green"}
        with pytest.raises(UserError, match="read-only"):
            Project(home / "run").label({"green01.png": "green"})
    assert sorted(os.listdir(home / "run")) == before
    (home / "run").rename(home / "renamed")
    assert "moved" in page.change("green01.png", 400, label="green")["error"]
    assert not (home / "run").exists()


def test_no_output_replaces_the_labels(home, page):
    (home / "link.csv").symlink_to(home / "run/review.csv")
    for path in ("run/review.csv", "link.csv", "run/label_journal.jsonl"):
        with pytest.raises(UserError, match="keeps its labels"):
            check_output(home / path, True, [".csv", ".jsonl"])


def test_the_table_means_the_same_as_a_label_file(home, page):
    page.label(blue00="", green00="green")
    page.change("red00.png", setAside=True)
    page.post("rename-class", old="blue", name="navy")
    files = [home / "run/review.csv", home / "labels.csv"]
    for workdir in ("run", "other"):
        summary = frozen.fit(home, files, workdir)
        assert summary["class_names"] == ["green", "navy", "red"]
        assert summary["labeled_counts"] == [1, 1, 1]


def test_the_journal_overrules_corrections_which_overrule_label_files(home):
    file = home / "corrections.csv"
    file.write_text("path,label,set_aside\nblue00.png,red,\nblue01.png,red,\nred00.png,red,yes\n")
    project = Project(home / "run", overrides={"data.corrections": file})
    project.label({"blue00.png": "green", "red00.png": "red"})
    project.fit()
    assert given(home / "run") == FROM_FILE | {"blue00.png": "green", "blue01.png": "red"}


def test_a_photo_that_is_brought_back_takes_the_label_that_a_file_gives_later(home, page):
    page.change("blue05.png", label="", setAside=True)
    page.retrain()
    page.change("blue05.png", label="", setAside=False)
    frozen.write_labels(home / "labels.csv", blue=6, red=2)
    assert given(home / "run")["blue05.png"] == "blue"


def test_classes_keep_their_keys_and_reach_predictions_under_their_present_names(home, page):
    page.label(green00="green", green01="green")
    page.post("add-class", name="apple")
    page.retrain()
    project, images = Project(home / "run"), home / "photos"
    before = project.predict(images)
    page.post("rename-class", old="blue", name="Blue")
    page.post("merge-class", name="green", into="Blue")
    assert Page(home / "run").classes("key") == {"apple": 4, "Blue": 1, "red": 2}
    merged = project.predict(images)
    assert list(merged)[3:] == Classifier.load(home / "run").classes_.tolist() == ["Blue", "red"]
    np.testing.assert_allclose(merged.Blue, before.blue + before.green, atol=1e-6)
    assert project.count(images)["count"].tolist() == [12, 6]
    assert TrainedRun.open(home / "run").evaluate().to_json()["labeled_counts"] == [2, 2, 2]

    page.undo()
    page.post("delete-class", name="red")
    project.export(home / "model.onnx")
    pixels = np.stack([Image.open(file) for file in sorted(images.iterdir())])
    (exported,) = onnxruntime.InferenceSession(home / "model.onnx").run(None, {"inputs": pixels})
    np.testing.assert_allclose(
        exported[:, 0], before.blue / (before.blue + before.green), atol=1e-3
    )
    frozen.write_labels(home / "labels.csv", blue=4, red=2)
    summary = project.fit()
    assert (summary["class_names"], summary["labeled_counts"]) == (["Blue", "green"], [4, 2])


def test_undo_takes_a_mistyped_class_away_and_asks_before_it_takes_anothers_work(home, page):
    other = Page(home / "run")
    page.label(green00="gren")
    page.undo()
    assert list(page.classes()) == ["blue", "red"]
    page.label(green00="blue")
    other.label(green00="red")
    assert "green00.png" in page.undo()["question"]
    assert page.labels()["green00.png"] == "red"
    page.undo(despite=True)
    assert other.labels() == FROM_FILE
    page.post("add-class", name="green")
    other.label(green01="green")
    assert "green01.png" in page.undo()["question"]
