"""A project remembers all that it was given, from the command line as from Python."""

import logging
import shutil
from pathlib import Path

import frozen
import pandas
import pytest
import tiny

from adsh_prg import Project
from adsh_prg.errors import UserError
from adsh_prg.project.settings import FIELDS, Given
from adsh_prg.runs.folder import RunFolder
from adsh_prg.runs.record import Record


@pytest.fixture
def home(tmp_path, monkeypatch):
    home = frozen.write_project(tmp_path / "home")
    monkeypatch.chdir(home)
    frozen.write_labels(home / "labels.csv", blue=4, red=2)
    return home


def fit(*arguments, run="runs/photos"):
    """Runs the command, and returns the labels of each class."""
    tiny.call(["fit", *arguments])
    summary = RunFolder(run).require("summary")
    return dict(zip(summary["class_names"], summary["labeled_counts"], strict=True))


def first_fit(home, *arguments):
    return fit(
        "photos", "--labels=labels.csv", "--config.report=0", *frozen.flags(home), *arguments
    )


def test_every_field_outlives_a_round_from_each_front_end(home):
    Path("wide.csv").write_text(
        "photo,first,second,site\n"
        + "".join(f"{x}0{n}.png,other,{x},{x}{n // 2}\n" for x in ("blue", "red") for n in range(4))
    )
    Path("fixes.csv").write_text("path,label\ngreen00.png,green\n")
    fields = {"data.label_column": "second", "data.path_column": "photo", "data.fit": "pad"}
    fields |= {"data.group_column": "site", "data.corrections": "fixes.csv", "seed": 3}
    fields |= {"graph.spreading": 0.5, "optimizer.weight_decay": 0.01, "split.gamma": 2}
    flags = [f"--config.{name}={value}" for name, value in fields.items()]
    counts = first_fit(home, "--labels=", "--labels=wide.csv", *flags)
    assert counts == {"blue": 4, "green": 1, "red": 4}
    run = RunFolder("runs/photos")
    first = Record.require(run).fields, run.require("summary")
    assert first[0].keys() == FIELDS.keys()
    for again in (lambda: fit("photos"), lambda: fit("runs/photos"), Project("runs/photos").fit):
        again()
        assert (Record.require(run).fields, run.require("summary")) == first


def test_label_files_add_up_until_an_empty_flag_clears_them(home, caplog):
    caplog.set_level(logging.INFO, "adsh_prg")
    first_fit(home)
    frozen.write_labels(home / "more.csv", green=3, blue=1)
    assert fit("runs/photos", "--labels=more.csv") == {"blue": 4, "green": 3, "red": 2}
    assert "Since the last model: labels of green 0 → 3." in caplog.text
    assert fit("runs/photos", "--labels=", "--labels=more.csv") == {"blue": 1, "green": 3}
    assert Project("runs/photos", labels="labels.csv").fit()["labeled_counts"] == [4, 3, 2]

    Path("more.csv").unlink()
    with pytest.raises(
        UserError, match=r"given the label file .*more\.csv, which is gone.*--labels="
    ):
        Project("runs/photos").fit()
    with pytest.raises(UserError, match="labels for 0 class"):
        Project("runs/photos", labels=[]).fit()


def test_a_later_table_from_python_adds_to_an_earlier_one_and_corrects_it(home):
    first_fit(home)
    for rows in ({"green00.png": "green", "green01.png": "red"}, {"green01.png": "green"}):
        table = pandas.DataFrame({"path": list(rows), "label": list(rows.values())})
        summary = Project("runs/photos", labels=table).fit()
    assert summary["labeled_counts"] == [4, 2, 2]


def test_a_copy_goes_on_with_its_own_photos_and_labels_beside_its_original(home, monkeypatch):
    first_fit(home)
    Project("runs/photos").label({"green00.png": "green"})
    monkeypatch.chdir(shutil.copytree(home, home.with_name("copy")))
    frozen.write_labels(Path("labels.csv"), blue=5, red=2)
    assert fit("photos") == fit("runs/photos") == {"blue": 5, "green": 1, "red": 2}
    assert Project(home / "runs/photos").fit()["labeled_counts"] == [4, 1, 2]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("steps", "fit has no field 'steps'.*apply to adsh-prg train"),
        ("model.name", "apply to adsh-prg train"),
        ("graph.neighbours", r"did you mean graph\.neighbors"),
        ("graph.neighbors", "must be from 1 to 256"),
    ],
)
def test_a_field_that_does_not_apply_is_an_error_that_says_where_it_does(name, message):
    with pytest.raises(UserError, match=message):
        Given.read({name: 0})
