"""Files that are not ours, and ours that were damaged."""

import json
import shutil

import numpy as np
import pytest
import tiny

from adsh_prg.errors import Occupied, UserError
from adsh_prg.files import check_output, replacing
from adsh_prg.inference.trained import TrainedRun
from adsh_prg.reporting import run_report
from adsh_prg.runs.checkpoints import Checkpoints
from adsh_prg.runs.ownership import require_free_for_run, require_free_for_sweep


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    workdir = tmp_path_factory.mktemp("finished")
    (workdir / "slurm-7.out").write_text("a job's own log")
    tiny.train(workdir)
    run_report.write(workdir)
    return workdir


@pytest.fixture
def copy(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "run")


def test_every_name_that_a_run_writes_is_refused_in_another_folder(finished, tmp_path):
    written = {path.name for path in finished.glob("[!.]*")} - {"slurm-7.out"}
    assert len(written) > 10
    for name in written:
        (tmp_path / name).mkdir()
        (tmp_path / name / name).write_text('{"format_version": 1, "mine": true}')
        with pytest.raises(Occupied, match=f"would replace its {name}"):
            tiny.train(tmp_path / name)
        assert [path.name for path in (tmp_path / name).iterdir()] == [name]


def test_runs_and_sweeps_keep_out_of_each_other_and_of_other_tables(finished, tmp_path):
    with pytest.raises(Occupied, match="holds a single run"):
        require_free_for_sweep(finished)
    with pytest.raises(Occupied, match="holds a sweep"):
        require_free_for_run(tiny.ROOT / "tests/released/format_1/sweep")
    (tmp_path / "table.csv").touch()
    with pytest.raises(Occupied, match=r"table\.csv"):
        require_free_for_sweep(tmp_path)


def test_two_writers_leave_one_whole_file(tmp_path):
    with replacing(tmp_path / "out") as first:
        first.write(b"the first's ")
        with replacing(tmp_path / "out") as second:
            second.write(b"the second's, which is longer")
        first.write(b"text")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"the first's text"]


@pytest.mark.parametrize("name", ["out.json", "out.XLS", "out.csv.gz", "out.parquet", "out.png"])
def test_an_extension_must_not_lie(tmp_path, name):
    with pytest.raises(UserError, match=r"use \.csv"):
        check_output(tmp_path / name, False, [".csv"])
    assert check_output(tmp_path / "out.v2", False, [".csv"])


def edit(path, change):
    content = json.loads(path.read_text())
    change(content)
    path.write_text(json.dumps(content))


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("config.json", lambda content: content.pop("run")),
        ("config.json", lambda content: content["model"].update(width=3)),
        ("config.json", lambda content: content["run"]["class_names"].reverse()),
        ("config.json", lambda content: content.update(steps="many")),
        ("split.json", lambda content: content["labeled"].append(10**6)),
        ("split.json", lambda content: content.pop("pool")),
    ],
)
def test_an_edited_file_is_named(copy, name, change):
    edit(copy / name, change)
    with pytest.raises(UserError, match=name):
        TrainedRun.open(copy).data()


def test_a_field_that_was_deleted_comes_back_from_the_checkpoint(copy):
    edit(copy / "config.json", lambda content: content["model"].pop("name"))
    assert TrainedRun.open(copy).record.architecture.name == "convnet"


def test_a_report_does_without_damaged_arrays(copy, caplog):
    (copy / "arrays.npz").write_bytes((copy / "arrays.npz").read_bytes()[:300])
    assert "Recall per class" in run_report.write(copy).read_text()
    assert "arrays.npz is damaged" in caplog.text


def test_repeating_the_command_repairs_the_last_checkpoint_and_spares_other_logs(finished, copy):
    shutil.rmtree(copy / "checkpoints/20/state")
    (copy / "events.out.tfevents.17.host").touch()
    tiny.train(copy)
    tiny.assert_same_run(copy, finished)
    assert (copy / "events.out.tfevents.17.host").exists()


@pytest.mark.parametrize("error", [MemoryError(), PermissionError(13, "Permission denied")])
def test_a_checkpoint_that_cannot_be_read_here_is_not_damaged(copy, monkeypatch, error):
    def fail(self, step):
        raise error

    monkeypatch.setattr(Checkpoints, "_read", fail)
    with pytest.raises(UserError, match=r"checkpoints/20 .* it is left as it is"):
        Checkpoints(copy).newest()


@pytest.mark.parametrize("name", ["photos.npz", "skipped.csv", "history.json"])
def test_a_users_file_in_a_run_folder_is_not_replaced(tmp_path, name):
    tiny.train(tmp_path)
    with open(tmp_path / name, "wb") as file:
        np.savez(file, features=np.ones(2))
    with pytest.raises(UserError, match=f"{name}, which it did not write"):
        tiny.train(tmp_path, {"steps": 30})
