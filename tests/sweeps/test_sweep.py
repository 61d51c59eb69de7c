import csv
import json
import shutil

import pytest
import tiny
from tiny import command, started

from adsh_prg.config import load_config
from adsh_prg.errors import Occupied, UserError
from adsh_prg.reporting import sweep_report, table
from adsh_prg.runs.folder import RunFolder
from adsh_prg.runs.summary import Summary
from adsh_prg.runs.sweep_folder import Result, SweepFolder
from adsh_prg.runs.sweep_rows import Entry
from adsh_prg.sweeps import planning, running


def result(method, seed, score=None, failure=None):
    scores = dict.fromkeys(("accuracy", "balanced_accuracy", "geometric_mean"), score)
    summary = Summary("test", 1, *scores.values(), [score], None, ["a"], [1], [[1]])
    return Result(Entry(method, "", seed, 1, ""), score and summary, failure)


def test_the_table_pairs_by_seed_and_shows_what_is_missing(tmp_path):
    rows = table.rows(
        [
            *(result("fixmatch", seed, score) for seed, score in enumerate([0.5, 0.6, 0.7])),
            result("a_b", 0, failure="no"),
            result("a_b", 1, 0.58),
            result("a_b", 2, 0.64),
            result("a_b", 3),
        ]
    )
    assert [line[3:] for line in table.cells(rows)[1:]] == [
        ["60.0 ± 10.0", "", "3", ""],
        ["61.0 ± 4.2", "-4.0 ± 2.8", "2, 1 failed, 1 unfinished", "-29.4 to +21.4"],  # t is 12.71
    ]
    table.write_files(rows, tmp_path)
    assert r"a\_b & 61.0 $\pm$ 4.2" in (tmp_path / "table.tex").read_text()
    last = list(csv.DictReader((tmp_path / "table.csv").read_text().splitlines()))[-1]
    assert (last["gain_mean"], last["n"], last["failed"]) == ("-4.0", "2", "1")


@pytest.mark.slow
def test_a_killed_sweep_finishes_only_what_was_missing(tmp_path):
    arguments = ["sweep", *tiny.train_arguments(tmp_path)[1:], "--seeds=0,1"]
    arguments.append("--methods=fixmatch,adsh_prg")
    with started(arguments) as process:
        tiny.wait_until(process, (tmp_path / "fixmatch-1/config.json").exists)
    first = (tmp_path / "fixmatch-0/summary.json").stat().st_mtime_ns
    lines = command(arguments).splitlines()
    assert "finished earlier" in next(line for line in lines if line.startswith("[1/4]"))
    assert "finished earlier" not in next(line for line in lines if line.startswith("[4/4]"))
    assert (tmp_path / "fixmatch-0/summary.json").stat().st_mtime_ns == first
    assert [row.finished for row in table.rows(SweepFolder(tmp_path).results())] == [2, 2]
    splits = [
        RunFolder(tmp_path / n).read("split") for n in ("fixmatch-0", "adsh_prg-0", "fixmatch-1")
    ]
    assert splits[0] == splits[1] != splits[2]
    assert sweep_report.write(tmp_path).read_text().count("<img") == 2


def test_shards_share_the_work_and_a_failure_shows(tmp_path):
    runs = planning.plan(tiny.tiny_config(), "fixmatch", "0", ["split.head_labels=900,10"])
    with pytest.raises(UserError, match="1 of 1 runs failed"):
        running.run_sweep(runs, tmp_path, planning.Shard(0, 2))
    assert "0, 1 unfinished" in (tmp_path / "table.md").read_text()
    running.run_sweep(runs, tmp_path, planning.Shard(1, 2))
    rows = table.rows(SweepFolder(tmp_path).results())
    assert [(row.failed, row.finished) for row in rows] == [(1, 0), (0, 1)]
    changed = planning.plan(
        tiny.tiny_config({"threshold": 0.5}), "fixmatch", "0", ["split.head_labels=10"]
    )
    with pytest.raises(UserError, match="holds a different run"):
        running.run_sweep(changed, tmp_path, planning.Shard())
    assert [result.entry for result in SweepFolder(tmp_path).results()] == [run[0] for run in runs]
    assert "needs 905 images" in sweep_report.write(tmp_path).read_text()


def test_a_shard_checks_the_fields_of_the_others_runs_and_loads_only_its_own(tmp_path, monkeypatch):
    released = tiny.ROOT / "tests/released/format_1"
    fields = json.loads((released / "expected.json").read_text())["runs"]["finished"]["fields"]
    workdir, planned = shutil.copytree(released / "sweep", tmp_path / "sweep"), []
    monkeypatch.setattr(running.run, "plan", lambda _, folder, typed: planned.append(folder.name))
    monkeypatch.setattr(running, "attempt", lambda *_: ("", False))

    def run_second_shard(*first_row):
        rows = [["fixmatch", *first_row], ["simpro"]]
        runs = planning.plan(load_config("digits_mnar", fields), None, "0", [], rows, workdir)
        running.run_sweep(runs, workdir, planning.Shard(1, 2))

    run_second_shard("steps=99", "log_every=7")
    assert planned == ["simpro-0"]
    for change in ("split.gamma=3", "steps=1", "method_options.strength=2"):
        with pytest.raises(Occupied, match=f"fixmatch-0 holds a different run: {change[:5]}"):
            run_second_shard(change)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("fixmatch,prgg", "0", []), "unknown method 'prgg'"),
        (("fixmatch", "0-4", []), "seed must be a whole number"),
        (("fixmatch", "", []), "--seeds needs"),
        (("fixmatch", "0", ["threshold=0.5,2"]), "threshold must be"),
        (("fixmatch", "0", ["threshold"]), "FIELD=A,B"),
        ((None, "0", [], [["method=prg"]]), "starts with a name"),
        ((None, "0", [], [["../up"]]), "starts with a name"),
        (("prg", "0", [], [["prg", "threshold=0.5"]]), "a name of its own"),
        ((None, "0", [], [["a", "seed=1"]]), "any field but seed"),
        ((None, "0", [], [["flexmach"]]), "unknown method 'flexmach'"),
        ((None, "0", [], [["a", "treshold=1"]]), "did you mean threshold"),
    ],
)
def test_a_wrong_plan_fails_before_any_run(arguments, message):
    with pytest.raises(UserError, match=message):
        planning.plan(tiny.tiny_config(), *arguments)


def test_a_bug_keeps_its_traceback(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(running.run, "train", lambda *_, typed: [][0])
    with caplog.at_level("INFO", "adsh_prg"), pytest.raises(UserError, match="1 of 1 runs failed"):
        running.run_sweep(
            planning.plan(tiny.tiny_config(), None, None, []), tmp_path, planning.Shard()
        )
    assert "[][0]" in RunFolder(tmp_path / "adsh_prg-0").read("failure")["traceback"]
    assert "Traceback" in caplog.text


@pytest.mark.slow
def test_rows_have_their_own_fields_reference_and_checkpoints(tmp_path):
    rows = ["--row", "plain", "method=adsh_prg", "--row", "other split", "split.seed=1"]
    fields = {"checkpoint_dir": tmp_path / "saved"}
    arguments = ["sweep", *tiny.train_arguments(tmp_path / "sweep", fields)[1:], *rows]
    assert "against plain" in command([*arguments, "--vary=method_options.strength=1,2"])
    results = SweepFolder(tmp_path / "sweep").results()
    assert [result.summary is not None for result in results] == [True] * 4
    seeds = [
        RunFolder(path.parent).read("config")["split"]["seed"]
        for path in sorted(tmp_path.glob("sweep/*/*/config.json"))
    ]
    assert seeds == [1, 0]
    assert len(list(tmp_path.glob("saved/*/*/20"))) == 2
    assert "against plain" in sweep_report.write(tmp_path / "sweep").read_text()
    assert "none of the sweep's rows" in command([*arguments, "--reference=prg"], code=1)


@pytest.mark.parametrize(
    ("vary", "runs"),
    [
        ("prg.alpha=1,2", [1, 1, 2, 1, 1]),
        ("threshold=0.5,0.6", [1, 2, 2, 1, 2]),
        ("refresh.every=2,3", [1, 1, 2, 1, 1]),
        ("prior_correction=true,false", [2, 2, 2, 2, 1]),
        ("method_options.strength=1,2", [1, 1, 1, 1, 2]),
        ("unlabeled_weight=1,2", [1, 2, 2, 2, 2]),
        ("optimizer.learning_rate=1,2", [2, 2, 2, 2, 2]),
    ],
)
def test_a_varied_field_retrains_only_what_it_can_affect(vary, runs):
    rows = [["fixed", "method=fixmatch", "threshold=0.9"], ["simpro"]]
    plan = planning.plan(tiny.tiny_config(), "supervised,fixmatch,adsh_prg", "0", [vary], rows)
    names = ("supervised", "fixmatch", "adsh_prg", "fixed", "simpro")
    assert len(plan) == 10
    assert [len({e.folder for e, _ in plan if e.method == name}) for name in names] == runs


def test_a_shared_run_stays_where_it_has_started(tmp_path):
    (tmp_path / "prg.alpha=1.0/fixmatch-0").mkdir(parents=True)
    plan = planning.plan(tiny.tiny_config(), "fixmatch", "0", ["prg.alpha=0.5,1"], (), tmp_path)
    assert {(e.folder, run.prg.alpha) for e, run in plan} == {("prg.alpha=1.0/fixmatch-0", 1)}


def test_long_names_get_folders_that_are_short_and_differ():
    folders = {planning._folder_name("é" * 100 + ending) for ending in "ab"}
    assert len(folders) == 2
    assert max(map(len, folders)) <= 255


@pytest.mark.slow
def test_the_table_has_every_commands_runs_under_names_that_say_what_they_are(tmp_path):
    shared = {"steps": 2, "prior_correction": True, "fade": 0.5}
    for methods, seeds, more in [
        ("fixmatch", "0", {}),
        ("fixmatch", "1", {"optimizer.momentum": 0.5}),
        ("adsh_prg", "0", {}),
    ]:
        runs = planning.plan(tiny.tiny_config(shared | more), methods, seeds, [])
        running.run_sweep(runs, tmp_path, planning.Shard())
    sweep = SweepFolder(tmp_path)
    rows = table.rows(sweep.results(), sweep.reference)
    assert [(row.setting, row.method, row.finished, len(row.gain.values)) for row in rows] == [
        ("", "adsh_prg+prior+fade", 1, 1),
        ("", "fixmatch+prior", 1, 0),
        ("optimizer.momentum=0.5", "fixmatch+prior", 1, 0),
    ]
