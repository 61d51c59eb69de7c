"""The real TFDS download and preparation, against a small archive in CIFAR-10's own format."""

import contextlib
import functools
import http.server
import importlib.util
import io
import socket
import subprocess
import sys
import tarfile
import threading

import numpy as np
import pytest
import scipy.io
from tiny import command

from adsh_prg.data.sources import load_dataset
from adsh_prg.errors import UserError

NAMES = "airplane automobile bird cat deer dog frog horse ship truck".split()
IMAGES = np.random.default_rng(0).integers(0, 256, (120, 32, 32, 3), np.uint8)
LABELS = np.arange(120, dtype=np.uint8) % 10
needs_tensorflow = pytest.mark.skipif(
    not importlib.util.find_spec("tensorflow"), reason="TensorFlow has no wheel for this system"
)


def write_archive(path, members):
    with tarfile.open(path, "w:gz", compresslevel=1) as archive:
        for name, content in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return path


def write_cifar10(folder, images, labels):
    """The last sixth is the test set."""
    records = np.column_stack([labels, images.transpose(0, 3, 1, 2).reshape(len(images), -1)])
    files = [*(f"data_batch_{number}.bin" for number in range(1, 6)), "test_batch.bin"]
    members = {name: part.tobytes() for name, part in zip(files, np.split(records, 6), strict=True)}
    members["batches.meta.txt"] = "\n".join(NAMES).encode()
    members = {f"cifar-10-batches-bin/{name}": content for name, content in members.items()}
    return write_archive(folder / "cifar-10-binary.tar.gz", members)


@contextlib.contextmanager
def serving(folder):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def pairs(images, labels):
    return sorted(
        (image.tobytes(), int(label)) for image, label in zip(images, labels, strict=True)
    )


@needs_tensorflow
@pytest.mark.slow
def test_cifar10_downloads_into_a_cache_that_moves_and_needs_no_tensorflow(tmp_path):
    write_cifar10(tmp_path, IMAGES, LABELS)
    with serving(tmp_path) as address:
        flags = [f"--config.data.archive={address}", f"--config.data.cache_dir={tmp_path}/first"]
        output = command(
            ["prepare", "--config=cifar10_mnar", *flags, "--config.data.meant=archive"]
        )
    assert "100 training and 20 test examples in 10 classes" in output
    assert "checksum is not the published one" in output

    moved = (tmp_path / "first").rename(tmp_path / "moved")
    with pytest.raises(UserError, match=r"checksum is not the published.*data\.meant=archive"):
        load_dataset("tfds:cifar10", cache_dir=str(moved))
    dataset = load_dataset("tfds:cifar10", cache_dir=str(moved), meant=["archive"])
    assert list(dataset.class_names) == NAMES
    assert pairs(dataset.train.inputs, dataset.train.labels) == pairs(IMAGES[:100], LABELS[:100])
    assert pairs(dataset.test.inputs, dataset.test.labels) == pairs(IMAGES[100:], LABELS[100:])
    program = (
        "import sys, adsh_prg.training.run, adsh_prg.data.sources as sources;"
        f"sources.load_dataset('tfds:cifar10', cache_dir={str(moved)!r}, meant=['archive']);"
        "sys.exit(any(name.startswith('tensorflow') for name in sys.modules))"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.slow
@needs_tensorflow
def test_stl10_from_a_copied_archive_brings_its_unlabelled_split(tmp_path):
    images = np.random.default_rng(0).integers(0, 256, (9, 96, 96, 3), np.uint8)
    stored = images.transpose(0, 3, 2, 1)
    members = {
        "train_X.bin": stored[:3].tobytes(),
        "train_y.bin": bytes([1, 2, 10]),
        "test_X.bin": stored[3:5].tobytes(),
        "test_y.bin": bytes([1, 2]),
        "unlabeled_X.bin": stored[5:].tobytes(),
        "class_names.txt": "\n".join(NAMES).encode(),
    }
    write_archive(
        tmp_path / "stl10_binary.tar.gz", {f"stl10_binary/{k}": v for k, v in members.items()}
    )
    places = {"cache_dir": str(tmp_path), "archive": str(tmp_path)}
    with pytest.raises(UserError, match=r"another checksum than .*data\.meant=archive"):
        load_dataset("tfds:stl10", **places)
    train = load_dataset("tfds:stl10", **places, meant=["archive"]).train
    expected = pairs([*images[:3], *images[5:]], [0, 1, 9, -1, -1, -1, -1])
    assert pairs(train.inputs, train.labels) == expected


@needs_tensorflow
def test_without_a_network_it_says_what_to_do(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(UserError, match=r"cannot reach .*data\.archive=FILE_OR_FOLDER"):
            load_dataset("tfds:cifar10", cache_dir=str(tmp_path), archive=address)
    assert not (tmp_path / "tfds/cifar10").exists()


def test_without_the_extra_it_says_what_to_do(tmp_path, monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(UserError, match=r"needs TensorFlow: .*source=hf:uoft-cs/cifar10"):
        load_dataset("tfds:cifar10", cache_dir=str(tmp_path))


@pytest.mark.slow
@needs_tensorflow
def test_a_set_that_needs_a_manual_download_says_what_to_do(tmp_path):
    with pytest.raises(UserError, match=r"downloaded by hand.*data\.archive=FOLDER.*image-net"):
        load_dataset("tfds:imagenet2012", cache_dir=str(tmp_path))


@pytest.mark.slow
@needs_tensorflow
def test_one_file_never_stands_for_several(tmp_path):
    file = tmp_path / "train_32x32.mat"
    scipy.io.savemat(file, {"X": IMAGES.transpose(1, 2, 3, 0), "y": LABELS[:, None] + 1})
    with pytest.raises(UserError, match=r"has no (test|extra)_32x32\.mat"):
        load_dataset("tfds:svhn_cropped", cache_dir=str(tmp_path), archive=str(file), meant=["*"])
