"""Where a GPU or TPU may round, and what becomes of its bfloat16 on another machine."""

import re

import frozen
import jax
import numpy as np
import optax
import pytest
import tiny

from adsh_prg import Classifier, core, methods
from adsh_prg.inference.export import write_export
from adsh_prg.inference.trained import TrainedRun
from adsh_prg.models.backbones import Linear
from adsh_prg.parallel import hardware
from adsh_prg.runs.folder import RunFolder
from adsh_prg.runs.record import Record


def rounded_products(text):
    """The operations of a lowered program that multiply float32 matrices without full precision."""
    products = re.findall(r"stablehlo\.(?:dot_general|convolution).*xf32>.*", text)
    return [line for line in products if "HIGHEST" not in line]


@pytest.mark.parametrize("name", methods.BUNDLED)
def test_only_the_networks_own_products_may_round(name):
    class Exact(Linear):
        def head(self, features):
            with jax.default_matmul_precision("highest"):
                return super().head(features)

    method = methods.make(name, methods.Info(3, 40, (4, 2, 1), 4, 8, 100))
    views = core.Views(lambda keys, x: x, lambda keys, x: x)
    learner = core.Learner(Exact(3), method, optax.sgd(0.1), views)
    inputs, numbers = np.zeros((8, 7), np.float32), np.zeros(8, np.int32)
    state = jax.eval_shape(learner.init, jax.random.key(0), inputs)
    batch = core.Batch(inputs[:4], numbers[:4], inputs, numbers)
    text = jax.jit(learner.step).lower(state, batch).as_text()
    assert "HIGHEST" in text
    assert rounded_products(text) == []


@pytest.fixture
def on_gpu(monkeypatch):
    """Whatever asks is told that the devices have bfloat16, until `undo`."""
    monkeypatch.setattr(hardware, "has_bfloat16", lambda device: True)
    return monkeypatch


def test_features_and_the_export_have_full_precision_on_any_machine(tmp_path, on_gpu):
    home, cache = frozen.write_project(tmp_path), {"data.cache_dir": tmp_path / "cache"}
    frozen.fit(home, frozen.write_labels(home / "labels.csv", blue=3, red=2), overrides=cache)
    (folder,) = (tmp_path / "cache/features").iterdir()
    assert "-float32" in folder.name

    write_export(TrainedRun.open(home / "run").predictor, home / "model.jax")
    text = jax.export.deserialize(bytearray((home / "model.jax").read_bytes())).mlir_module()
    assert "HIGHEST" in text
    assert rounded_products(text) == []


@pytest.mark.parametrize(("asked", "on_laptop"), [(None, "float32"), ("bfloat16", "bfloat16")])
def test_a_network_keeps_bfloat16_on_a_laptop_only_if_it_was_asked_for(
    tmp_path, on_gpu, asked, on_laptop
):
    tiny.train(tmp_path, {"dtype": asked, "method": "supervised", "steps": 2})
    assert TrainedRun.open(tmp_path).predictor.record.inputs.dtype == "bfloat16"
    on_gpu.undo()
    assert TrainedRun.open(tmp_path).predictor.record.inputs.dtype == on_laptop
    assert (
        TrainedRun.open(tmp_path, {"dtype": "bfloat16"}).predictor.record.inputs.dtype == "bfloat16"
    )


def test_a_fit_run_with_automatic_bfloat16_features_goes_on_in_float32(tmp_path, on_gpu):
    home = frozen.write_project(tmp_path)
    labels = frozen.write_labels(home / "labels.csv", blue=3, red=2)
    frozen.fit(home, labels, overrides={"dtype": "bfloat16"})
    content = RunFolder(home / "run").require("config")
    content["run"]["automatic"].append("dtype")
    RunFolder(home / "run").write("config", content)
    assert TrainedRun.open(home / "run").record.inputs.dtype == "bfloat16"
    on_gpu.undo()
    run = TrainedRun.open(home / "run")
    assert run.record.inputs.dtype == "float32"
    assert len(run.data()[1].labeled) == 5
    assert frozen.fit(home, labels)["labeled_counts"] == [3, 2]
    assert Record.require(RunFolder(home / "run")).inputs.dtype == "float32"


def test_a_saved_classifier_leaves_bfloat16_behind_too(tmp_path, on_gpu):
    vectors, labels = np.eye(4, dtype=np.float32).repeat(4, 0), np.arange(16) // 8
    Classifier(method="supervised", steps=2).fit(vectors, labels).save(tmp_path / "model.npz")
    assert Classifier.load(tmp_path / "model.npz")._predictor.record.inputs.dtype == "bfloat16"
    on_gpu.undo()
    assert Classifier.load(tmp_path / "model.npz")._predictor.record.inputs.dtype == "float32"
