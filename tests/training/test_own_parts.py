"""A user's own network, views and method, through the config."""

import dataclasses
import shutil
import sys

import numpy as np
import pytest
import tiny

from adsh_prg.config.method_options import warn_of_unused
from adsh_prg.data.dataset import Examples, in_memory
from adsh_prg.data.sources import load_dataset
from adsh_prg.errors import UserError
from adsh_prg.inference.trained import TrainedRun
from adsh_prg.runs.folder import RunFolder
from adsh_prg.sweeps.planning import plan

OWN = {"model.name": "own_parts:plain", "augment.views": "own_parts:views"}
CONSTANT = {"optimizer.schedule": "constant"}


@pytest.mark.slow
def test_an_own_network_and_views_train_evaluate_and_pass_on_their_classes(tmp_path):
    summary = tiny.train(tmp_path / "run", OWN)
    assert TrainedRun.open(tmp_path / "run").evaluate().to_json().items() <= summary.items()
    assert summary["accuracy"] > 0.2

    digits = load_dataset("digits").train
    fewer = in_memory(Examples(digits.inputs, digits.labels % 3), None, ["7", "new", "2"])
    fields = {**OWN, "init_from": tmp_path / "run", "steps": 1, "optimizer.learning_rate": 1e-9}
    tiny.train(tmp_path / "next", fields, fewer)
    old, new = (
        tiny.final_arrays(tmp_path / name)["average.params.last.kernel"] for name in ("run", "next")
    )
    np.testing.assert_allclose(new[:, [0, 2]], old[:, [7, 2]], atol=1e-6)


@pytest.mark.parametrize("method", ["abc", "own_methods:everything"])
@pytest.mark.slow
def test_a_prediction_hook_holds_across_a_resume_and_in_the_predictor(tmp_path, method):
    fields = {"method": method, "prior_correction": True}
    summary = tiny.train(tmp_path / "straight", fields)
    resumed = shutil.copytree(tmp_path / "straight", tmp_path / "resumed")
    shutil.rmtree(resumed / "checkpoints/20")
    (resumed / "summary.json").unlink()
    tiny.train(resumed, fields)
    tiny.assert_same_run(resumed, tmp_path / "straight")

    run = TrainedRun.open(resumed)
    assert run.evaluate().to_json().items() <= summary.items()
    unhooked = dataclasses.replace(run, record=dataclasses.replace(run.record, method_info=None))
    assert unhooked.evaluate().to_json()["confusion_matrix"] != summary["confusion_matrix"]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"model.name": "own_parts:too_few_classes"}, r"shape \(2, 2\) for 2 examples of 10"),
        ({"model.name": "own_parts:views"}, "unexpected keyword argument 'num_classes'"),
        ({"augment.views": "own_parts:views_of_two_sizes"}, r"a strong one of \(2, 7, 8, 1\)"),
        ({"model.name": "own_parts:plain", "method": "abc"}, r"return \(logits, features\)"),
        ({"method": "own_methods:branching"}, r"update failed .*own_methods.py, line.*jax.jit"),
        ({"method_options.window": 0}, "method_options.window must be from 1"),
        ({"method": "simpro", "method_options.strength": "high"}, "'simpro': update failed"),
        ({"model.name": "wide_resnet", "model.depth": 400, "model.width": 64}, "GB of memory"),
    ],
)
def test_a_part_that_does_not_fit_is_refused_before_training(tmp_path, fields, message):
    with pytest.raises(UserError, match=message):
        tiny.train(tmp_path / "run", fields)
    assert not (tmp_path / "run").exists()


def options_seen(fields):
    method = tiny.build({"method": "own_methods:windowed", **fields}).learner.method
    return {name: round(value.item(), 3) for name, value in method.diagnostics(()).items()}


def test_a_users_defaults_and_options_are_kept(caplog):
    assert options_seen({"fade": 0.5}) == {"window": 3, "fade": 0.25, "tau": 0.22}
    assert options_seen({"method_options.fade": 0, "method_options.threshold": 0.9})["tau"] == 0.9
    warn_of_unused([tiny.tiny_config({"method": "own_methods:windowed", "fade": 0.5})])
    assert "set method_options.fade to change that" in caplog.text


def test_an_option_of_a_bundled_method_comes_before_its_field():
    method = tiny.build({"method_options.window": 7, "method_options.fade": 0.5}).learner.method
    assert (len(method.init().prg.window_mass), method.refresh_until) == (7, 10)


def test_an_option_is_named_if_no_method_of_the_sweep_takes_it(caplog):
    config = tiny.tiny_config({"method_options.strength": 1, "method_options.strenght": 1})
    plan(config, "fixmatch,simpro", "0,1", [])
    assert [record.message.split()[0] for record in caplog.records] == ["method_options.strenght"]


@pytest.mark.parametrize(
    ("method", "warns"), [("own_methods:shifted", True), ("fixmatch", False), ("simpro", False)]
)
def test_prior_correction_says_when_it_replaces_offsets(caplog, method, warns):
    tiny.build({"method": method, "prior_correction": True})
    assert ("replaces the logit offsets" in caplog.text) == warns


def test_only_an_edit_to_the_code_of_a_method_blocks_a_resume(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    code = "from adsh_prg.methods import fixmatch\n"
    code += "def make(info):\n    return fixmatch.supervised(info)\n"

    def train(source, steps):
        (tmp_path / "edited_method.py").write_text(source)
        sys.modules.pop("edited_method", None)
        return tiny.train("run", {"method": "edited_method:make", "steps": steps, **CONSTANT})

    train(code, 5)
    train('"""Mine."""\n# A note.\n' + code.replace(":\n", ":  # why\n\n"), 10)
    with pytest.raises(UserError, match="the source of the method has changed"):
        train(code.replace("supervised", "fixmatch"), 15)
    assert RunFolder("run").read("summary")["step"] == 10
