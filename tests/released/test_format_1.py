"""What commit 2edb108 wrote opens, resumes, predicts and reports as it did then."""

import importlib
import json
import shutil
from pathlib import Path

import jax
import linear
import numpy as np
import pytest
import tiny

from adsh_prg import Classifier
from adsh_prg.cli import program
from adsh_prg.config import load_config
from adsh_prg.config.fields import FIELDS
from adsh_prg.config.loading import bundled_configs
from adsh_prg.defaults import default_config
from adsh_prg.errors import UserError
from adsh_prg.inference.batches import classified
from adsh_prg.inference.trained import TrainedRun
from adsh_prg.models.network import Network
from adsh_prg.reporting import run_report, sweep_report
from adsh_prg.runs.checkpoints import to_arrays
from adsh_prg.runs.folder import RunFolder
from adsh_prg.runs.formats import upgraded_state
from adsh_prg.sweeps.planning import Shard, plan
from adsh_prg.sweeps.running import run_sweep
from adsh_prg.training import run
from adsh_prg.training.assembly.optimizer import Optimizer

WRITTEN = Path(__file__).parent / "format_1"
EXPECTED = json.loads((WRITTEN / "expected.json").read_text())
PUBLIC = {
    "adsh_prg": "Classifier __version__",
    "adsh_prg.cli": "main",
    "adsh_prg.config": "load_config",
    "adsh_prg.defaults": "default_config",
    "adsh_prg.errors": "Occupied Stopped UserError",
    "adsh_prg.methods": "Info Method PoolScores Targets hard_targets",
    "adsh_prg.methods.adsh": "adsh class_thresholds",
    "adsh_prg.methods.contract": "check_method",
    "adsh_prg.methods.prg": "count_transitions guidance_matrix prg prg_last rectify",
    "adsh_prg.process": "cache_compilations hide_abandoned_io keep_freed_memory log_to_console",
}
CONFIGS = (
    "cifar100_prg cifar10_lt cifar10_mnar cifar10_prg digits_mnar fashion_mnist_mnar folder "
    "mini_imagenet_prg stl10_lt svhn_lt"
)


@pytest.fixture
def copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(WRITTEN, tmp_path / "copy"))


@pytest.mark.parametrize("name", sorted(EXPECTED["runs"].keys() - {"photo_run"}))
def test_a_run_evaluates_predicts_reports_and_resumes(copy, name):
    then, opened = EXPECTED["runs"][name], TrainedRun.open(name)
    now, scores = opened.evaluate().to_json(), dict(then["evaluation"])
    low, high = scores.pop("balanced_accuracy_interval")  # It could be too narrow.
    assert now.items() >= scores.items()
    assert (
        now["balanced_accuracy_interval"][0] <= low <= high <= now["balanced_accuracy_interval"][1]
    )
    probs = next(opened.predictor.probabilities(opened.data()[0].train.inputs[:4]))
    np.testing.assert_allclose(probs, then["probabilities"], atol=1e-5)
    state = "Finished: step 20" if name == "finished" else "Not finished: step 1"
    assert state in run_report.write(Path(name)).read_text()

    config = load_config(then["config"], then["fields"])
    summary = run.train(config, name, typed=then["fields"])
    assert summary.training.loss == pytest.approx(then["final_loss"], rel=1e-4)
    assert run.train(config, name, typed=()) == summary
    assert TrainedRun.open(name).evaluate().step == 20


def test_a_run_whose_folder_reads_differently_predicts_and_names_init_from(copy):
    """Format 1 did not know eval/ as a test set, and had its images in the pool."""
    then, opened = EXPECTED["runs"]["photo_run"], TrainedRun.open("photo_run")
    first_of_its_pool = [str(path) for path in sorted(Path("photos").rglob("*.png"))[:4]]
    (chunk,) = classified(opened.predictor, first_of_its_pool)
    np.testing.assert_allclose(chunk.probabilities, then["probabilities"], atol=1e-5)
    assert "Not finished: step 1" in run_report.write(Path("photo_run")).read_text()
    with pytest.raises(UserError, match=r"read differently now.*init_from"):
        run.train(load_config("folder"), "photo_run", typed=())


def test_a_new_run_starts_from_an_old_one(copy):
    fields = {**EXPECTED["runs"]["vector_run"]["fields"], "init_from": "vector_run", "steps": 1}
    for steps in (1, 2):
        run.train(load_config("folder", {**fields, "steps": steps}), "next")
    old, new = (tiny.final_arrays(name) for name in ("vector_run", "next"))
    np.testing.assert_array_equal(new["live.normalization.std"], old["live.normalization.std"])


def test_a_sweep_is_finished_and_has_the_same_table(copy):
    before = Path("sweep/table.csv").read_text()
    config = load_config("digits_mnar", EXPECTED["runs"]["finished"]["fields"])
    run_sweep(plan(config, "fixmatch,simpro", "0", [], (), Path("sweep")), Path("sweep"), Shard())
    now = Path("sweep/table.csv").read_text().splitlines()
    width = len(before.splitlines()[0].split(","))
    assert [",".join(line.split(",")[:width]) for line in now] == before.splitlines()
    assert "2 of 2 runs have finished" in sweep_report.write(Path("sweep")).read_text()


def test_a_saved_classifier_predicts_and_saves_again(tmp_path):
    inputs = np.load(WRITTEN / "set.npz")["x_train"][:4]
    Classifier.load(WRITTEN / "classifier.model").save(tmp_path / "again")
    for path in (WRITTEN / "classifier.model", tmp_path / "again"):
        probs = Classifier.load(path).predict_proba(inputs)
        np.testing.assert_allclose(probs, EXPECTED["classifier"], atol=1e-5)


def test_an_export_agrees_with_its_run():
    exported = jax.export.deserialize(bytearray((WRITTEN / "finished.jax").read_bytes()))
    output = exported.call(TrainedRun.open(WRITTEN / "finished").data()[0].train.inputs[:4])
    expected = EXPECTED["runs"]["finished"]["probabilities"]
    np.testing.assert_allclose(output["probabilities"], expected, atol=1e-5)


@pytest.mark.parametrize("name", EXPECTED["fine_tuning"])
def test_a_fine_tuning_optimisers_state_migrates(name):
    params = {layer: {"kernel": np.ones((1, 1))} for layer in ("conv1", "layer4_0_conv1", "head")}
    fields = {**default_config().optimizer, "name": name}
    rule = Optimizer(9, **fields, body_rate=0.1, frozen_layers=("conv1",)).transformation()
    migrated = upgraded_state(dict.fromkeys(["seed", *EXPECTED["fine_tuning"][name]], 0), 1)
    assert set(migrated) == {"key", *to_arrays({"optimizer": rule.init(params)})}


@pytest.mark.parametrize("method", EXPECTED["losses"]["by_method"])
def test_twenty_steps_give_the_same_losses(tmp_path, monkeypatch, method):
    monkeypatch.setattr(Network, "norm", linear.norm)
    fields = {**EXPECTED["losses"]["fields"], "method": method, "log_every": 1, "eval_every": 20}
    fields |= {"refresh.source": "pass", "simpro.doubled_views": False, "simpro.adapts": False}
    run.train(load_config("digits_mnar", fields), tmp_path)
    losses = [line["loss"] for line in RunFolder(tmp_path).metrics()]
    np.testing.assert_allclose(losses, EXPECTED["losses"]["by_method"][method], 1e-5, 1e-5)


def test_nothing_public_has_gone():
    for name, names in PUBLIC.items():
        module = importlib.import_module(name)
        assert all(hasattr(module, attribute) for attribute in names.split()), name
        assert set(names.split()) - {"__version__"} <= set(module.__all__), name
    assert set(CONFIGS.split()) <= set(bundled_configs())
    assert list(Classifier().get_params()).count("overrides") == 1
    assert {"method", "steps", "seed", "workdir"} <= set(Classifier().get_params())

    commands = program._parser()._subparsers._group_actions[0].choices
    for command, flags in EXPECTED["surface"]["flags"].items():
        assert set(flags) <= set(commands[command]._option_string_actions), command
    assert EXPECTED["surface"]["fields"].keys() <= FIELDS.keys()
