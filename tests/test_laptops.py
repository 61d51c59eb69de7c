"""What differs on Windows and on other people's machines, simulated on this one."""

import inspect
import mimetypes
import ntpath
import os
import sys
import threading
import types
import webbrowser
from pathlib import Path

import frozen
import numpy as np
import photos
import psutil
import pytest
import tiny
from PIL import Image

from adsh_prg.cli import program
from adsh_prg.data.images import files
from adsh_prg.data.labels import file_index
from adsh_prg.features import contents, encoder
from adsh_prg.review.browser import open_in_browser


def is_in_use(path):
    """Open or mapped in this process. For a folder, that goes for anything below it."""
    mapped = [
        line.split(maxsplit=5)[-1] for line in Path("/proc/self/maps").read_text().splitlines()
    ]
    used = [*mapped, *(file.path for file in psutil.Process().open_files())]
    return any(name == path or name.startswith(f"{path}/") for name in used)


@pytest.fixture
def like_windows(monkeypatch):
    """No `sysconf`, and nothing that is in use can be deleted, moved or replaced."""
    refused = []

    def guarded(function):
        def call(*paths, dir_fd=None, **options):
            folder = os.readlink(f"/proc/self/fd/{dir_fd}") if dir_fd else ""
            # filelock has another implementation there.
            if not any("filelock" in frame.filename for frame in inspect.stack(0)[:3]):
                for path in paths:
                    if is_in_use(os.path.realpath(os.path.join(folder, path))):
                        refused.append(path)
                        raise PermissionError(13, "used by another process", str(path))
            return function(*paths, **options, **({"dir_fd": dir_fd} if dir_fd else {}))

        return call

    for name in ("unlink", "remove", "rename", "replace"):
        monkeypatch.setattr(os, name, guarded(getattr(os, name)))
    monkeypatch.delattr(os, "sysconf")
    yield
    assert not refused


@pytest.mark.skipif(sys.platform != "linux", reason="the simulation reads /proc")
@pytest.mark.slow
def test_an_npz_trains_and_fit_repeats_under_the_file_rules_of_windows(tmp_path, like_windows):
    rng = np.random.default_rng(0)
    images, labels = rng.integers(0, 256, (200, 8, 8, 1), np.uint8), np.arange(200) % 10
    np.savez(tmp_path / "set.npz", x_train=images, y_train=labels, x_test=images, y_test=labels)
    fields = {"data.source": tmp_path / "set.npz", "data.cache_dir": tmp_path / "cache"}
    assert tiny.train(tmp_path / "network", fields)["step"] == 20

    home = frozen.write_project(tmp_path)
    frozen.fit(home)
    summary = frozen.fit(home, frozen.write_labels(home / "labels.csv", blue=3, red=2))
    assert summary["labeled_counts"] == [3, 2]


@pytest.mark.parametrize(
    ("label_file", "written"),
    [("D:/sheets/labels.csv", "cats\\1.jpg"), ("C:/data/labels.csv", "photos\\cats\\1.jpg")],
)
def test_a_label_file_may_lie_on_another_drive(monkeypatch, label_file, written):
    def windows_path(text):
        path = types.SimpleNamespace(name=ntpath.basename(text), stem="labels")
        path.absolute = lambda: Path(text)
        return path

    monkeypatch.setattr(file_index, "os", types.SimpleNamespace(path=ntpath))
    index = file_index.FileIndex(windows_path("C:/data/photos"), ["cats/1.jpg", "dogs/1.jpg"])
    assert index.find(written, windows_path(label_file)) == [0]


def test_a_pipe_with_a_legacy_code_page_gets_utf_8(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    assert "猫 does not exist" in tiny.command(["fit", "猫"], code=1, cwd=tmp_path)


def test_scripts_are_served_as_such_whatever_the_registry_says(tmp_path):
    frozen.fit(frozen.write_project(tmp_path))
    mimetypes.add_type("text/plain", ".js")
    client = frozen.page_of(tmp_path / "run")
    assert client.get("/secret/page/main.js").mimetype == "text/javascript"


@pytest.mark.parametrize(("name", "opens"), [("/usr/bin/w3m", False), ("firefox", True)])
def test_review_waits_for_no_browser_and_starts_no_console_one(monkeypatch, name, opens):
    opened, closed = threading.Event(), threading.Event()

    def show(url):
        opened.set()
        assert closed.wait(60)

    monkeypatch.setattr(webbrowser, "get", lambda: types.SimpleNamespace(name=name, open=show))
    open_in_browser("page")
    assert opened.wait(60 if opens else 0.1) == opens
    closed.set()


def test_ordinary_photos_need_none_of_the_further_readers(tmp_path):
    tiny.hide_optional_packages(tmp_path)
    folder = photos.write_images(tmp_path / "photos", "a/1.png", "b/2.png")
    Image.fromarray(photos.pixels_of("3")).save(folder / "a/3.jpg")
    Image.fromarray(photos.pixels_of("4")).save(folder / "b/4.tif")
    prepare = ["prepare", "--config=digits_mnar", f"--config.data.source={folder}"]
    assert "4 training" in tiny.command(prepare, cwd=tmp_path)

    (folder / "a/5.heic").write_bytes(b"\0\0\0\x18ftypheic" + bytes(20))
    said = tiny.command(prepare, code=1, cwd=tmp_path)
    assert "5.heic: this needs the package pi-heif" in said


def test_a_video_is_unreadable_with_or_without_the_heic_reader(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "_heif_reader", lambda: pytest.fail("it was imported"))
    (tmp_path / "clip.jpg").write_bytes(b"\0\0\0\x18ftypmp42" + bytes(20))
    with pytest.raises(files.UnreadableImage), files._opened(tmp_path / "clip.jpg"):
        pass


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("flask", "this needs the package flask, which is not installed"),
        ("jax.moved", None),
        (None, None),
    ],
)
def test_only_a_whole_package_is_said_to_be_missing(name, said):
    assert program._explain(ModuleNotFoundError(name=name)) == said


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has an affinity mask")
def test_threads_follow_the_cores_that_the_process_may_use(tmp_path, monkeypatch):
    sizes, executor = [], files.ThreadPoolExecutor
    for module in (files, encoder, contents):
        monkeypatch.setattr(module, "ThreadPoolExecutor", lambda n: sizes.append(n) or executor(n))
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: {3})
    frozen.fit(frozen.write_project(tmp_path), overrides={"data.cache_dir": tmp_path / "cache"})
    assert len(sizes) >= 3
    assert set(sizes) == {1}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["train", "--config=digits_mnar", "--workdir=gs://bucket/run"], "checkpoint_dir"),
        (["sweep", "--config=digits_mnar", "--workdir=s3://bucket"], "checkpoint_dir"),
        (["fit", ".", "--workdir=gs://bucket/run"], "checkpoint_dir"),
        (["prepare", "--config=digits_mnar", "--config.data.cache_dir=gs://b"], "data.cache_dir"),
    ],
)
def test_a_bucket_is_never_taken_for_a_local_folder(tmp_path, arguments, message):
    said = tiny.command(arguments, code=1, cwd=tmp_path)
    assert "must be a local folder" in said
    assert message in said
    assert not list(tmp_path.iterdir())
