import dataclasses

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest
import tiny
from scipy.special import log_softmax

from adsh_prg.config import load_config
from adsh_prg.data.dataset import Examples
from adsh_prg.data.sources import load_dataset
from adsh_prg.methods import Method, Targets
from adsh_prg.training import experiment as experiments
from adsh_prg.training.automatic import resolve
from adsh_prg.training.devices import AXIS
from adsh_prg.training.experiment import Experiment
from adsh_prg.training.inference import calibrate, probabilities
from adsh_prg.training.optimizer import Optimizer
from adsh_prg.training.step import Batch


def build(overrides=None):
    digits = load_dataset("digits")
    return Experiment.build(resolve(tiny.tiny_config(overrides), digits), digits)


def test_the_step_compiles_once_donates_its_state_and_transfers_nothing(caplog):
    experiment = build({"log_every": 8, "unlabeled_weight": 0.5})
    state, advance = experiment.initial_state(), experiment.feed()
    first, _ = advance(state, 0)
    assert all(leaf.is_deleted() for leaf in jax.tree.leaves(state.live.params))
    with jax.log_compiles(), jax.transfer_guard("disallow_explicit"):
        state = first
        for step in range(1, 8):
            state, finished = advance(state, step)
            finished.block_until_ready()
    assert "Compiling" not in caplog.text
    assert state.step == 8


@pytest.mark.parametrize("forward", ["separate", "joint", "each"])
def test_the_loss_is_the_formula(forward):
    rng = np.random.default_rng(0)
    targets = Targets(
        rng.dirichlet(np.ones(10), 6).astype(np.float32),
        np.array([1, 0, 0.5, 0, 0, 1], np.float32),
        *rng.normal(size=(2, 10)).astype(np.float32),
        labeled_weight=0.25,
    )
    method = Method(tuple, lambda state, logits, *_: (logits, jax.tree.map(jnp.asarray, targets)))
    experiment = build({"forward": forward, "unlabeled_weight": 2})
    learner, state = (
        dataclasses.replace(experiment.learner, method=method),
        experiment.initial_state(),
    )
    images = dict(
        zip(
            ("labeled", "weak", "strong"),
            np.split(experiment.dataset.train.inputs[:16], [4, 10]),
            strict=True,
        )
    )
    batch = Batch(None, np.array([3, 1, 4, 1]), None, np.arange(6), None)
    loss, (_, _, weak_logits, _) = jax.jit(
        jax.vmap(
            lambda: learner.loss(state.live.params, state, batch, images),
            axis_name=AXIS,
            axis_size=1,
        )
    )()

    def logits(*names):
        inputs = np.concatenate([images[name] for name in names])
        return np.asarray(state.live.training_pass(learner.network, inputs)[0])

    if forward == "joint":
        labeled, weak, strong = np.split(logits("labeled", "weak", "strong"), [4, 10])
    elif forward == "separate":
        weak, (labeled, strong) = logits("weak"), np.split(logits("labeled", "strong"), [4])
    else:
        labeled, weak, strong = map(logits, images)
    labeled_loss = -log_softmax(labeled + targets.labeled_offset, 1)[range(4), batch.labels].mean()
    each = -(targets.probs * log_softmax(strong + targets.pool_offset, 1)).sum(1)
    np.testing.assert_allclose(weak_logits[0], weak, atol=1e-5)
    assert loss[0] == pytest.approx(
        0.25 * labeled_loss + 2 * (targets.weights @ each) / 6, rel=1e-5
    )


def test_the_average_warms_up_and_the_running_statistics_are_debiased():
    experiment = build({"model.bn_momentum": 0.999, "ema_decay": 0.999})
    state, apply = experiment.initial_state(), jax.jit(experiment.learner.apply)
    gradients = jax.tree.map(jnp.ones_like, state.live.params)
    average = np.zeros(10)
    for step, value in enumerate((5.0, 7.0)):
        stats = jax.tree.map(lambda leaf, v=value: jnp.full_like(leaf, v), state.live.batch_stats)
        state = apply(state, gradients, stats)
        decay = (1 + step) / (10 + step)
        average = decay * average + (1 - decay) * state.live.params["head"]["bias"]
    np.testing.assert_allclose(state.average.params["head"]["bias"], average, rtol=1e-5)
    for leaf in jax.tree.leaves(state.live.batch_stats):
        np.testing.assert_allclose(leaf, (0.999 * 5 + 7) / 1.999, rtol=1e-4)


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
    full, half = (build({"dtype": dtype}) for dtype in ("float32", "bfloat16"))
    states = [run.feed()(run.initial_state(), 0)[0] for run in (full, half)]
    chex.assert_trees_all_equal_dtypes(*states)
    full_loss, half_loss = (state.tally.losses[1].item() for state in states)
    assert 0 < abs(full_loss - half_loss) < 0.02


def test_calibration_pools_the_statistics_of_all_batches():
    experiment = build()
    state, inputs = experiment.initial_state(), experiment.dataset.train.inputs
    network = experiment.learner.network
    fitted = calibrate(network, state.average, inputs, np.arange(96).reshape(4, 24)).batch_stats
    at_once = state.average.training_pass(network, inputs[:96])[1]
    chex.assert_trees_all_close(fitted["NormAct_0"], at_once["NormAct_0"], atol=1e-5)


@pytest.mark.parametrize("count", [1, 1024, 1031])
def test_scoring_is_exact_for_any_number_of_images(count):
    experiment = build()
    weights, inputs = experiment.initial_state().average, experiment.dataset.train.inputs
    rows, network = np.arange(count)[::-1], experiment.learner.network
    batched = np.concatenate(list(probabilities(network, weights, inputs, rows)))
    np.testing.assert_allclose(
        batched, jax.nn.softmax(weights.logits(network, inputs[rows])), atol=1e-5
    )


def test_hidden_pool_labels_and_test_labels_change_no_weight(tmp_path, monkeypatch):
    experiment, rng = build(), np.random.default_rng(0)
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
