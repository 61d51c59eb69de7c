"""Copies of a project merge, and a damaged file loses only what is damaged."""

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
