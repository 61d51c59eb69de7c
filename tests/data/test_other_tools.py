"""The real `datasets`, Label Studio's SDK, Datumaro and OpenCV, under `make test-tools`."""

import json
import os
import subprocess

import frozen
import numpy as np
import pytest
import tiny

from adsh_prg import Project
from adsh_prg.data.sources import load_dataset

pytestmark = pytest.mark.tools
PYTHON = tiny.ROOT / ".venv/tools/bin/python"


@pytest.fixture
def home(tmp_path):
    frozen.write_photos(tmp_path / "photos", count=4)
    frozen.weights.write_dinov2(tmp_path / "encoder")
    frozen.fit(tmp_path, frozen.write_labels(tmp_path / "labels.csv", blue=2, red=2))
    return tmp_path


def theirs(function, home):
    command = [PYTHON, "-P", tiny.ROOT / "tests/support/other_tools.py", function, home]
    environment = os.environ | {"HF_HOME": str(home / "hub"), "HF_HUB_OFFLINE": "1"}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert not done.returncode, done.stderr
    return json.loads(done.stdout.splitlines()[-1])


def classes_of(dataset):
    return [dataset.class_names[label] for label in dataset.train.labels]


def test_we_read_what_they_write(home):
    for tool in ("datasets", "label_studio", "datumaro"):
        theirs(f"{tool}_writes", home)
    truth = [name for name in frozen.COLOURS for _ in range(4)]
    for file in (
        "full/result.json",
        "min/result.json",
        "cvat/default.xml",
        "imagenet_txt/default.txt",
    ):
        of_folder = load_dataset(str(home / "photos"), [str(home / file)])
        assert classes_of(of_folder) == truth, file
    of_parquet = load_dataset(str(home / "set.parquet"))
    assert (of_parquet.class_names, classes_of(of_parquet)) == (("red", "blue", "green"), truth)
    np.testing.assert_array_equal(of_parquet.train.inputs, of_folder.train.inputs[:])


def test_they_read_what_we_write(home):
    expected = {
        row.path: [None, row.label] if row.source == "predicted" else [row.label, None]
        for row in Project(home / "run").labels().itertuples()
    }
    outputs = {
        "label-studio": "ours.json",
        "cvat": "ours.xml",
        "huggingface": "photos/metadata.jsonl",
    }
    for tool, name in outputs.items():
        tiny.call(["labels", home / "run", f"--format={tool}", f"--output={home / name}"])
    assert theirs("datasets_reads", home) == theirs("label_studio_reads", home) == expected
    assert theirs("datumaro_reads", home) == frozen.FROM_FILE


def test_opencv_runs_an_export_as_predict_does(home):
    tiny.call(["export", home / "run", "--input=float", f"--output={home / 'model.onnx'}"])
    expected = Project(home / "run").predict(home / "photos")[["blue", "red"]]
    np.testing.assert_allclose(theirs("opencv_runs", home), expected, atol=1e-3)
