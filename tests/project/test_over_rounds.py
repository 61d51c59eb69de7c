"""Further photos join a project, and a label stays what a person said of a picture."""

import shutil

import frozen
import numpy as np
import pandas
import pytest
import tiny
from frozen import FROM_FILE, given
from page import Page
from PIL import Image

from adsh_prg import Project
from adsh_prg.errors import UserError
from adsh_prg.reporting import run_report

AQUA = {"aqua": (40, 200, 200)}


def test_a_users_own_column_called_source_means_nothing(small):
    paths = ["green00.png", "blue05.png"]
    table = pandas.DataFrame({"path": paths, "label": ["green", "blue"], "source": "camera 1"})
    Project(small / "run").label(table)
    assert given(small / "run").keys() == {*FROM_FILE, *paths}


def test_of_our_own_table_only_edits_count_however_old_it_is(small):
    project = Project(small / "run")
    table = project.labels()
    project.label(later := {"green00.png": "green", "red00.png": "blue"})
    project.fit()
    table.loc[table.path == "green01.png", "label"] = "green"
    project.label(table)
    assert given(small / "run") == FROM_FILE | later | {"green01.png": "green"}
    table.to_csv(small / "all.csv", index=False)
    assert frozen.fit(small, small / "all.csv", "other")["labeled_counts"] == [2, 1, 2]
    frozen.fit(small, workdir="empty")
    Project(small / "empty").label(table)
    assert given(small / "empty") == FROM_FILE | {"green01.png": "green"}


def test_as_a_label_file_our_table_corrects_where_it_was_edited_and_else_only_fills_gaps(small):
    project = Project(small / "run")
    project.label({"green00.png": "green", "green01.png": "green"})
    table = project.labels()
    project.label({"green01.png": None})
    table.loc[table.path.isin(["green00.png", "blue00.png"]), "label"] = "red"
    table.to_csv(small / "all.csv", index=False)
    (small / "labels.csv").write_text(
        (small / "labels.csv").read_text().replace("1.png,red", "1.png,x")
    )
    Project(small / "run", labels=small / "all.csv").fit()
    edits = {"green00.png": "red", "blue00.png": "red", "red01.png": "x"}
    assert given(small / "run") == FROM_FILE | edits
    project.label({"green00.png": "blue"})
    assert given(small / "run")["green00.png"] == "blue"


def test_of_a_table_of_predictions_only_the_edited_rows_are_labels(small):
    table = Project(small / "run").predict(small / "photos")
    table.loc[table.path == "green00.png", "label"] = "green"
    table.to_csv(small / "answers.csv", index=False)
    assert Project(small / "run", labels=small / "answers.csv").fit()["labeled_counts"] == [2, 1, 2]
    Project(small / "run").label(table)
    assert len(given(small / "run")) == 5


def test_a_slip_is_refused_on_every_way_in(small):
    project = Project(small / "run", classes=["blue", "red"], encoder=small / "encoder")
    project.fit()
    with pytest.raises(UserError, match="'blu' is not among --classes; did you mean 'blue'"):
        project.label({"blue05.png": "blu"})
    assert "--classes" in Page(small / "run").change("blue05.png", 400, label="blu")["error"]
    with pytest.raises(UserError, match="not among --classes"):
        Project(small / "run", labels={"blue05.png": "blu"}).fit()
    with open(small / "run/review.csv", "a") as file:
        file.write("blue05.png,blu\n")
    with pytest.raises(UserError, match=r"the row of blue05\.png"):
        project.fit()


def test_a_label_from_a_file_follows_its_picture_and_a_corrected_one_never_returns(small):
    photos = small / "photos"
    Project(small / "run").label({"red01.png": "green"})
    for old, new in [("blue00", "x"), ("red00", "blue00"), ("x", "red00"), ("blue01", "moved")]:
        (photos / f"{old}.png").rename(photos / f"{new}.png")
    Image.open(photos / "red01.png").rotate(90).save(photos / "red01.png")
    assert given(small / "run") == {"red00.png": "blue", "blue00.png": "red", "moved.png": "blue"}


def test_a_renamed_class_reaches_the_report(small):
    Page(small / "run").post("rename-class", old="blue", name="navy")
    assert ">navy<" in run_report.write(small / "run").read_text()


def test_further_folders_join_and_label_files_name_their_photos(small, tmp_path):
    may = frozen.write_photos(tmp_path / "elsewhere/may", AQUA, 3)
    (small / "more.csv").write_text("path,label\naqua00.png,aqua\nmay/aqua01.png,aqua\n")
    tiny.call(["fit", small / "run", may, f"--labels={small / 'more.csv'}"])
    Project(small / "run").label({str(may / "aqua02.png"): "aqua"})
    for photos in (None, may, [may, small / "photos"], small / "photos"):
        assert Project(small / "run", photos).fit()["labeled_counts"] == [3, 2, 2]
    assert given(small / "run")["../../elsewhere/may/aqua02.png"] == "aqua"


def test_a_name_that_two_folders_have_keeps_its_photo_or_is_refused(small):
    frozen.write_photos(may := small / "may", {"red": (250, 120, 0)}, 6)
    project = Project(small / "run", [small / "photos", may])
    project.fit()
    assert given(small / "run") == FROM_FILE
    (small / "more.csv").write_text("path,label\nred05.png,red\n")
    with pytest.raises(UserError, match=r"as in may/red05\.png"):
        Project(small / "run", labels=small / "more.csv").fit()


def test_a_project_decides_once_whether_subfolders_are_classes(small, caplog):
    frozen.fit(small, workdir="loose")
    Project(small / "loose").label(FROM_FILE)
    Project(small / "loose").fit()
    frozen.write_photos(small / "photos/may", AQUA, 3)
    assert Project(small / "loose").fit()["class_names"] == ["blue", "red"]

    for name, colour in frozen.COLOURS.items():
        frozen.write_photos(small / "sorted" / name, {name: colour}, 3)
    frozen.fit(small, workdir="by_folder", overrides={"data.source": small / "sorted"})
    shutil.copytree(small / "photos/may", small / "sorted/may")
    assert "may" in Project(small / "by_folder").fit()["class_names"]
    assert "the subfolder(s) may are new classes" in caplog.text


def test_a_check_that_is_converted_resized_and_renamed_stays_a_check(small):
    rng, photos = np.random.default_rng(0), small / "shapes"
    photos.mkdir()
    for number in range(20):
        coarse = Image.fromarray(rng.integers(0, 255, (4, 4, 3), np.uint8))
        coarse.resize((96, 96), Image.Resampling.BICUBIC).save(photos / f"{number}.png")
    project = Project(small / "other", photos, encoder=small / "encoder", overrides=frozen.QUICK)
    project.label({"0.png": "a", "1.png": "b"})
    (path,) = project.suggest(1, check=True).path
    project.label({path: "a"})
    Image.open(photos / path).resize((64, 64)).save(photos / "small.jpg", quality=90)
    (photos / path).unlink()
    assert project.labels().iloc[-1].tolist()[:3] == ["small.jpg", "a", "check"]
