"""Buckets, and file systems without locks."""

import errno
import fcntl
import shutil
import subprocess
import sys

import fsspec
import numpy as np
import photos
import pytest
import tiny

from adsh_prg.errors import Occupied, UserError
from adsh_prg.inference.trained import TrainedRun
from adsh_prg.runs.bucket import Bucket
from adsh_prg.runs.checkpoints import Checkpoint
from adsh_prg.runs.folder import RunFolder

MEMORY = fsspec.filesystem("memory")


@pytest.fixture
def url(tmp_path):
    return f"memory://{tmp_path.name}/run"


def save(url, *steps):
    for step in steps:
        Bucket(url).save(Checkpoint(step, {"x": np.full(3, step)}, {}), kept=2)


def test_a_run_resumes_and_predicts_from_a_bucket_alone(tmp_path, url):
    fields = {"checkpoint_dir": url}
    summary, straight = tiny.train(tmp_path / "run", fields), Bucket(url).newest()
    shutil.rmtree(tmp_path / "run")
    MEMORY.rm(f"{url}/20/commit_success.txt")
    tiny.train(tmp_path / "run", fields)
    tiny.assert_identical(Bucket(url).newest().arrays, straight.arrays)
    assert TrainedRun.open(tmp_path / "run").evaluate().to_json().items() <= summary.items()


@pytest.mark.parametrize("earlier", [(), (1, 2)])
def test_a_save_that_is_cut_short_is_neither_used_nor_damage(url, monkeypatch, caplog, earlier):
    save(url, *earlier)
    with monkeypatch.context() as patch:
        patch.setattr(type(MEMORY), "pipe_file", lambda *_: 1 / 0)
        with pytest.raises(UserError, match="cannot use checkpoint_dir memory:"):
            save(url, 3)
    assert MEMORY.exists(f"{url}/3/notes/metadata")
    assert Bucket(url).steps() == list(earlier)
    assert bool(Bucket(url).newest()) == bool(earlier)
    assert not caplog.text
    MEMORY.pipe_file(f"{url}/4/mine.txt", b"mine")
    save(url, 3, 4)
    assert {path.split("/")[3] for path in MEMORY.find(url)} == {"3", "4"}
    assert MEMORY.exists(f"{url}/4/mine.txt")


def test_damage_falls_back_but_a_failed_download_does_not(url, monkeypatch):
    save(url, 1, 2)
    with monkeypatch.context() as patch:
        patch.setattr(type(MEMORY), "get_file", lambda *_, **__: 1 / 0)
        with pytest.raises(UserError, match="cannot use checkpoint_dir"):
            Bucket(url).newest()
    MEMORY.pipe_file(f"{url}/2/notes/metadata", b"{")
    assert Bucket(url).newest().arrays["x"].tolist() == [1, 1, 1]
    Bucket(url).set_aside_after(1)
    assert Bucket(url).steps() == [1]
    assert MEMORY.cat_file(f"{url}/damaged-2/notes/metadata") == b"{"


def test_an_unknown_kind_of_bucket_is_named():
    with pytest.raises(UserError, match="nonesuch"):
        Bucket("nonesuch://run")


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK])
def test_a_file_system_without_locks_keeps_a_second_run_out(tmp_path, monkeypatch, code):
    def refuse(*_):
        raise OSError(code, "no locks here")

    monkeypatch.setattr(fcntl, "flock", refuse)
    (tmp_path / "run").mkdir()
    (tmp_path / "run/.adsh_prg_run.lock").touch()  # as a killed run leaves it
    assert tiny.train(tmp_path / "run", {"data.cache_dir": tmp_path / "cache"})["step"] == 20
    refused = pytest.raises(Occupied, match=r"if none is at work, delete .*\.busy")
    with RunFolder(tmp_path / "run").locked(), refused:
        tiny.train(tmp_path / "run", {"data.cache_dir": tmp_path / "cache"})
    program = (
        "import os, sys; from adsh_prg import locks; locks.can_lock = lambda folder: False\n"
        "with locks.locked(locks.Path(sys.argv[1], '.adsh_prg_run.lock')): os._exit(0)"
    )
    subprocess.run([sys.executable, "-c", program, tmp_path / "run"], check=True)
    assert (tmp_path / "run/.adsh_prg_run.busy").exists()
    with RunFolder(tmp_path / "run").locked():  # That process has died on this host.
        pass
    folder = photos.write_images(tmp_path / "photos", "a/1.png", "b/2.png")
    assert len(photos.load(folder, cache_dir=str(tmp_path / "c?che")).train.labels) == 2
