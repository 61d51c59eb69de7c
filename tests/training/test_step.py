import dataclasses

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest
import tiny
from reference import adsh_thresholds

from adsh_prg.config import load_config
from adsh_prg.core import network
from adsh_prg.data.dataset import Examples
from adsh_prg.parallel.passes import Pass
from adsh_prg.runs.checkpoints import Checkpoints
from adsh_prg.training.assembly import experiment as experiments
from adsh_prg.training.assembly import start
from adsh_prg.training.assembly.optimizer import Optimizer
from adsh_prg.training.calibration import calibrator


def test_the_step_compiles_once_donates_its_state_and_transfers_nothing(caplog):
    experiment = tiny.build({"log_every": 8, "unlabeled_weight": 0.5})
    state, advance = start.fresh(experiment), experiment.feed()
    first, _ = advance(state, 0)
    assert all(leaf.is_deleted() for leaf in jax.tree.leaves(state.state.live["params"]))
    with jax.log_compiles(), jax.transfer_guard("disallow_explicit"):
        state = first
        for step in range(1, 8):
            state, finished = advance(state, step)
            finished.block_until_ready()
    assert "Compiling" not in caplog.text
    assert state.step == 8


def test_the_prg_recipe_is_nesterov_sgd_with_decay_on_kernels():
    optimizer = Optimizer(16, **load_config("cifar10_mnar").optimizer)
    assert optimizer.rate(8) == pytest.approx(0.03 * np.cos(7 * np.pi / 32))
    params, rule = (
        {"kernel": jnp.full((1, 1), 2.0), "bias": jnp.full(1, 2.0)},
        optimizer.transformation(),
    )
    updates, _ = rule.update(jax.tree.map(jnp.ones_like, params), rule.init(params), params)
    assert updates["bias"].item() == pytest.approx(-0.03 * 1.9)
    assert updates["kernel"].item() == pytest.approx(-0.03 * 1.9 * (1 + 5e-4 * 2))


def test_the_adsh_recipe_shrinks_weights_by_4e_5_a_step():
    params, rule = (
        jnp.ones(1),
        Optimizer(16, **load_config("cifar10_lt").optimizer).transformation(),
    )
    assert rule.update(params * 0, rule.init(params), params)[0].item() == pytest.approx(-4e-5)


def test_bfloat16_computes_in_half_precision_and_keeps_the_state_in_float32():
    full, half = (tiny.build({"dtype": dtype}) for dtype in ("float32", "bfloat16"))
    states = [run.feed()(start.fresh(run), 0)[0] for run in (full, half)]
    chex.assert_trees_all_equal_dtypes(*states)
    full_loss, half_loss = (state.tally.losses[1].item() for state in states)
    assert 0 < abs(full_loss - half_loss) < 0.02


def test_calibration_pools_the_statistics_of_all_batches():
    experiment = tiny.build({"calibration_size": 96})
    variables = start.fresh(experiment).state.average
    rows = experiment.seen_rows(96, "calibration")
    scaled = network.scaled(variables, experiment.dataset.train.inputs[rows])
    at_once = network.apply(experiment.learner.module, variables, scaled, jax.random.key(0))
    fitted, expected = calibrator(experiment, rows, 24)(variables), at_once.collections
    chex.assert_trees_all_close(
        fitted["batch_stats"]["NormAct_0"], expected["batch_stats"]["NormAct_0"], atol=1e-5
    )


@pytest.mark.parametrize("count", [0, 1, 1024, 1031])
def test_a_pass_is_exact_for_any_number_of_inputs(count):
    inputs, rows = np.arange(2000.0, dtype=np.float32)[:, None], np.arange(count)[::-1]
    batches = Pass(lambda factor, x, rows: factor * x[:, 0] + rows)(np.float32(2), inputs, rows)
    assert [value for batch in batches for value in batch] == (3 * rows).tolist()


def test_hidden_pool_labels_and_test_labels_change_no_weight(tmp_path, monkeypatch):
    experiment, rng = tiny.build(), np.random.default_rng(0)
    digits, split = experiment.dataset, experiment.split
    hidden, labels = np.setdiff1d(split.pool, split.labeled), digits.train.labels.copy()
    labels[hidden] = rng.permutation(labels[hidden])
    shuffled = dataclasses.replace(
        digits,
        train=Examples(digits.train.inputs, labels),
        test=Examples(digits.test.inputs, rng.permutation(digits.test.labels)),
    )
    monkeypatch.setattr(experiments, "choose_split", lambda *_: split)
    honest = tiny.train(tmp_path / "honest", dataset=digits)
    other = tiny.train(tmp_path / "shuffled", dataset=shuffled)
    assert honest["confusion_matrix"] != other["confusion_matrix"]
    tiny.assert_same_training(tmp_path / "honest", tmp_path / "shuffled")


def test_thresholds_come_from_the_last_steps_own_confidences(tmp_path):
    fields = {"method": "adsh", "refresh.sample_size": 40, "checkpoint_every": 4}
    tiny.train(tmp_path, {**fields, "steps": 9, "checkpoints_kept": 9})
    before, after = (Checkpoints(tmp_path)._read(step).arrays for step in (8, 9))
    draw = tiny.build(fields).draws
    drawn = [draw(step).pool_indices for step in (6, 7, 5)]  # as they lie in the ring
    np.testing.assert_array_equal(before["recent.indices"], drawn)
    scores = (before[f"recent.{name}"].ravel() for name in ("confidence", "prediction"))
    expected = adsh_thresholds(*scores, before["method.thresholds"], 0, np.float32(0.22))
    np.testing.assert_array_equal(after["method.thresholds"], expected)
    assert (after["method.thresholds"] != before["method.thresholds"]).any()
