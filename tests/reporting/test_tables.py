import csv
import dataclasses
import json

import numpy as np
import pytest
from sklearn.metrics import recall_score

from adsh_prg.errors import Occupied
from adsh_prg.probe.scores import confusion_matrix
from adsh_prg.reporting import comparison, table
from adsh_prg.reporting.page import Section, write_page
from adsh_prg.runs.ownership import require_free_for_sweep
from adsh_prg.runs.results.sheet import sheet_of
from adsh_prg.runs.results.text import describe_scores
from adsh_prg.runs.sweep_folder import Result, SweepFolder
from adsh_prg.runs.sweep_rows import Entry


def test_the_groups_end_at_20_and_100_labels_and_say_what_they_rest_on():
    rng = np.random.default_rng(0)
    truth = np.repeat(range(6), [5, 30, 10, 20, 7, 0])
    guesses = np.where(rng.random(72) < 0.6, truth, rng.integers(6, size=72))
    confusion, counts = confusion_matrix(truth, guesses, 6), [19, 100, 101, 20, 500, 1]
    summary = sheet_of("test", confusion, truth, None, "abcdef", counts)
    for name, labels in {"many": [2, 4], "medium": [1, 3], "few": [0]}.items():
        expected = recall_score(truth, guesses, labels=labels, average="macro")
        assert summary.to_json()["shot_groups"][name]["accuracy"] == pytest.approx(expected)
    said = describe_scores(summary)
    assert f"few-shot (under 20 labels) {expected:.1%} on 5 examples in 1 of 2 class(es)" in said
    assert "on 17 examples in 2 class(es)" in said


def test_groups_with_nothing_to_score_have_no_accuracy():
    groups = sheet_of(None, None, None, None, "ab", [200, 1]).to_json()["shot_groups"]
    assert [(x["accuracy"], x["classes"]) for x in groups.values()] == [
        (None, 1),
        (None, 0),
        (None, 1),
    ]


def runs(method, setting, *scores):
    """By seed, with a many-shot class 10 points above the score and a few-shot one 10 below."""
    for seed, score in enumerate(scores):
        summary = None
        if score is not None:
            scores = dict.fromkeys(("accuracy", "balanced_accuracy", "geometric_mean"), score)
            perfect = sheet_of("test", np.eye(2, dtype=int), np.arange(2), None, "ab", [101, 2])
            recalls = [score + 0.1, score - 0.1]
            summary = dataclasses.replace(perfect, **scores, per_class_recall=recalls)
        yield Result(Entry(method, setting, seed, 1, ""), summary, None)


ROWS = table.rows(
    [
        *runs("fixmatch", "=a", 0.5, 0.7),
        *runs("<b>_*", "=a", 0.8, None),
        *runs("fixmatch", "tie", 0.6001, 0.6001),
        *runs("<b>_*", "tie", 0.5, 0.7),
        *runs("fixmatch", "alone", 0.5, 0.5),
        *runs("<b>_*", "alone", None, None),
    ]
)


def lines_of(path):
    return list(csv.reader(path.read_text().splitlines()))


def test_the_groups_follow_the_released_columns(tmp_path):
    header, first, *_ = table.cells(ROWS)
    assert header[7:] == ["95% interval", "many-shot", "medium-shot", "few-shot"]
    assert first[8:] == ["70.0 ± 14.1", "", "50.0 ± 14.1"]
    table.write_files(ROWS, tmp_path)
    header, first, *_ = lines_of(tmp_path / "table.csv")
    assert header[14:17] == ["gain_high", "many_shot_mean", "many_shot_std"]
    assert first[15:] == ["70.0", "14.142", "", "", "50.0", "14.142"]
    assert "{llrrrrrrrrr}" in (tmp_path / "table.tex").read_text()


def test_the_comparison_has_the_best_of_each_setting_in_bold(tmp_path):
    comparison.write_files(ROWS, tmp_path)
    assert (tmp_path / "comparison.md").read_text().splitlines() == [
        r"| method   | =a                      | tie             | alone          |",
        r"| -------- | ----------------------- | --------------- | -------------- |",
        r"| fixmatch | 60.0 ± 14.1             | **60.0 ± 0.0**  | 50.0 ± 0.0     |",
        r"| \<b\>_\* | **80.0 (1 of 2 seeds)** | **60.0 ± 14.1** | (0 of 2 seeds) |",
    ]
    latex = (tmp_path / "comparison.tex").read_text()
    assert r"\textless{}b\textgreater{}\_* & \textbf{80.0 (1 of 2 seeds)} & \textbf{60.0" in latex
    header, _, last = lines_of(tmp_path / "comparison.csv")
    assert header[:4] == ["method", "'=a mean", "'=a std", "'=a n"]
    assert last == ["<b>_*", "80.0", "", "1", "60.0", "14.142", "2", "", "", "0"]
    page = write_page(tmp_path, "", "", [Section("", table=comparison.cells(ROWS))]).read_text()
    assert "<td>&lt;b&gt;_*</td><td><b>80.0 (1 of 2 seeds)</b></td>" in page


def test_a_comparison_that_a_user_left_in_an_older_sweep_is_not_replaced(tmp_path):
    (tmp_path / "sweep.json").write_text(json.dumps({"format_version": 2, "runs": []}))
    require_free_for_sweep(tmp_path)
    (tmp_path / "comparison.tex").touch()
    with pytest.raises(Occupied, match=r"comparison\.tex, which it did not write"):
        require_free_for_sweep(tmp_path)
    SweepFolder(tmp_path).write_plan([], "fixmatch")
    require_free_for_sweep(tmp_path)
