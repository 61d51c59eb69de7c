"""Copies of a project merge, and a damaged file loses only what is damaged."""

import gc
import shutil
import threading

import frozen
import pytest
import tiny
from frozen import FROM_FILE, given
from page import Page

from adsh_prg import Project
from adsh_prg.errors import UserError
from adsh_prg.features.encoder import Encoder
from adsh_prg.files import JOURNAL
from adsh_prg.runs.journal.file import Journal
from adsh_prg.runs.journal.state import Entry


@pytest.fixture
def runs(small):
    return small / "run", shutil.copytree(small / "run", small / "laptop")


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def test_a_dispute_is_listed_trains_under_neither_label_and_is_settled_once(runs, caplog):
    ours, theirs = map(Project, runs)
    ours.label({"green00.png": "green", "blue05.png": "blue"})
    theirs.label({"green00.png": "lime", "red05.png": "red", "blue05.png": "blue"})
    untouched = contents(runs[1])
    for _ in range(2):
        assert ours.merge(theirs).fillna("").values.tolist() == [
            ["green00.png", "", "green or lime"]
        ]
    assert contents(runs[1]) == untouched
    assert "green00.png: green or lime" in caplog.text
    assert ours.fit()["labeled_counts"] == [3, 3]

    page = Page(runs[0])
    assert page.view("disputed")["green00.png"]["said"] == ["green", "lime"]
    page.label(green00="lime")
    assert page.state()["disputed"] == 0
    tiny.call(["merge", runs[1], runs[0]])
    gc.enable()  # which the command has turned off for its process
    agreed = {"green00.png": "lime", "blue05.png": "blue", "red05.png": "red"}
    assert given(runs[0]) == given(runs[1]) == FROM_FILE | agreed


def test_a_class_that_two_people_renamed_waits_for_a_decision(runs):
    Project(runs[0]).label({"green00.png": "green"})
    for run, name in zip(runs, ("navy", "azure"), strict=True):
        Page(run).post("rename-class", old="blue", name=name)
    project = Project(runs[0])
    assert project.merge(runs[1]).said.tolist() == ["called 'azure' or called 'navy'"]
    assert project.fit()["class_names"] == ["green", "red"]
    assert len(given(runs[0])) == 5
    page = Page(runs[0])
    assert "People disagree on the class" in page.state()["notices"][-1]
    page.post("rename-class", old="azure", name="navy")
    assert not any("disagree" in notice for notice in page.state()["notices"])
    assert project.fit()["class_names"] == ["green", "navy", "red"]


def test_two_copies_draw_the_same_checks(runs):
    few, many = (Project(run).suggest(n, check=True) for run, n in zip(runs, (3, 5), strict=True))
    assert set(few.path) < set(many.path)


def test_only_another_copy_of_the_same_project_is_merged(small):
    frozen.fit(small, small / "labels.csv", "other")
    before, project = contents(small / "run"), Project(small / "run")
    for other, message in {
        "run": "itself",
        "other": "another project",
        "photos": "not a run",
    }.items():
        with pytest.raises(UserError, match=message):
            project.merge(small / other)
    assert contents(small / "run") == before


def test_a_colleagues_table_adds_its_labels_and_withdraws_nothing(runs):
    Project(runs[0]).label({"green00.png": "green", "green01.png": "green"})
    Project(runs[1]).label({"red05.png": "red"})
    shutil.copy(runs[1] / "review.csv", runs[0] / "review.csv")
    assert given(runs[0]).keys() - FROM_FILE == {"green00.png", "green01.png", "red05.png"}


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: content[5:],
        lambda content: content.replace(b"green00", b"green03"),
        lambda content: content.replace(b"\n", b""),
        lambda content: b"\xef\xbb\xbf" + content.replace(b"\n", b"\r\n"),
        lambda content: content[:-40],
        lambda content: b"",
    ],
)
def test_no_damage_to_the_journal_costs_a_label_or_lets_a_check_train(small, damage, caplog):
    project, journal = Project(small / "run"), small / "run" / JOURNAL
    project.label({"green00.png": "green"})
    checks = project.suggest(4, check=True).path
    project.label({path: frozen.colour_of(path) for path in checks})
    before = project.labels().query("source != 'predicted'")
    journal.write_bytes(damage(journal.read_bytes()))
    again = Project(small / "run")
    assert len(again.predict(small / "photos")) == 18
    assert again.labels().query("source != 'predicted'").equals(before)
    assert again.fit()["labeled_counts"] == [2, 1, 2]
    assert "move" not in caplog.text


def test_checks_stay_checks_wherever_their_tables_go(small):
    project = Project(small / "run")
    project.label(dict.fromkeys(project.suggest(4, check=True).path, "red"))
    project.labels().to_csv(small / "all.csv", index=False)
    for files in ([small / "labels.csv", small / "run/review.csv"], [small / "all.csv"]):
        summary = frozen.fit(small, files, f"from{len(files)}")
        assert (summary["labeled_counts"], summary["checks"]["labeled"]) == ([2, 2], 4)


def test_a_reader_never_calls_a_growing_journal_damaged(tmp_path, caplog):
    def append():
        writer = Journal(tmp_path)
        for _ in range(20):
            writer.append(Entry("label", "x" * 300_000))

    (thread := threading.Thread(target=append)).start()
    reader = Journal(tmp_path)
    while thread.is_alive():
        reader.read()
    assert (reader.read().revision, caplog.text) == (20, "")


def test_a_copy_needs_no_new_embedding_and_its_labels_need_no_encoder(small, tmp_path, monkeypatch):
    before = Project(small / "run").labels()
    overrides = {"data.cache_dir": tmp_path / "empty"}
    with monkeypatch.context() as patch:
        patch.setattr(Encoder, "__call__", lambda self, images: 1 / 0)
        project = Project(small / "run", overrides=overrides)
        assert project.fit()["labeled_counts"] == [2, 2]
        assert len(project.predict(small / "photos")) == 18
    shutil.rmtree(small / "encoder")
    frozen.write_photos(small / "photos", {"white": (250, 250, 250)}, 1)
    project.label({"white00.png": "white"})
    after = project.labels()
    assert after[:-1].equals(before)
    assert after.iloc[-1].tolist()[:3] == ["white00.png", "white", "reviewed"]


def test_the_other_copys_table_puts_no_label_on_a_photo_that_has_taken_the_name(small, runs):
    Project(runs[1]).label({"blue05.png": "blue"})
    Project(runs[0]).label({"green00.png": "green"})
    for old, new in [("blue05", "x"), ("red05", "blue05"), ("x", "red05")]:
        (small / f"photos/{old}.png").rename(small / f"photos/{new}.png")
    for name in (JOURNAL, "review.csv"):
        shutil.copy(runs[1] / name, (runs[0] / name).with_stem(f"{name.partition('.')[0]} (2)"))
    expected = FROM_FILE | {"red05.png": "blue", "green00.png": "green"}
    assert given(runs[0]) == expected
    Project(runs[0]).merge(runs[1])
    assert given(runs[0]) == expected


@pytest.mark.parametrize("side", [0, 1])
def test_a_merge_into_a_class_that_the_other_has_deleted_is_a_dispute(runs, side):
    Page(runs[0]).post("merge-class", name="blue", into="red")
    Page(runs[1]).post("delete-class", name="red")
    assert list(Project(runs[side]).merge(runs[1 - side]).path) == ["blue00.png", "blue01.png"]


def test_a_correction_whose_table_arrives_first_is_disputed_only_until_its_journal_does(runs):
    Project(runs[0]).label({"green00.png": "red"})
    theirs = Project(runs[1])
    theirs.merge(runs[0])
    theirs.label({"green00.png": "blue"})
    shutil.copy(runs[1] / "review.csv", runs[0] / "review.csv")
    assert given(runs[0]) == FROM_FILE
    assert Project(runs[0]).merge(theirs).empty
    assert given(runs[0])["green00.png"] == "blue"


@pytest.mark.parametrize("last", ["blue", None])
def test_a_damaged_correction_never_brings_the_corrected_label_back(small, last):
    for label in ("blue", "red", last):
        Project(small / "run").label({"blue05.png": label})
    journal = small / "run" / JOURNAL
    journal.write_bytes(journal.read_bytes()[:-20] + b"\n")
    assert Project(small / "run").labels().set_index("path").source["blue05.png"] == "disputed"


def test_a_colleagues_checks_do_not_train_before_the_merge(small, runs):
    table = Project(runs[1]).suggest(6, check=True).assign(label="red")
    table.to_csv(small / "checks.csv", index=False)
    assert Project(runs[0], labels=small / "checks.csv").fit()["labeled_counts"] == [2, 2]
