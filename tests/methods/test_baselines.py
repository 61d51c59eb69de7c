"""The field's methods against their authors' outputs, and against plain loops."""

import json
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.special import log_softmax, softmax
from scipy.stats import entropy

from adsh_prg import methods
from adsh_prg.methods import ByView
from adsh_prg.methods.acr import _distances

VECTORS = json.loads((Path(__file__).parents[1] / "recorded/baseline_vectors.json").read_text())
INFO = methods.Info(3, 40, label_counts=(8, 1, 3), batch_size=6, pool_batch_size=9, steps=1000)
PRIOR, LABELS, INDICES = np.array([8, 1, 3]) / 12, np.array([0, 0, 1, 2, 0, 2]), np.arange(9)


def logits_of(rng, views=1):
    return ByView(*(2 * rng.normal(size=(*size, 3)) for size in [(6,), (9,), (views, 9)]))


def slope(function, at, direction):
    return (function(at + 1e-5 * direction) - function(at - 1e-5 * direction)) / 2e-5


@pytest.mark.parametrize("name", VECTORS)
def test_labels_and_weights_are_the_authors(name):
    for case in VECTORS[name]:
        classes, draws = case["num_classes"], len(case["steps"][0]["indices"])
        info = methods.Info(classes, case["pool_size"], (1,) * classes, draws, draws, 6)
        method = methods.make(name, info, **case["options"])
        state, update = method.init(), jax.jit(method.update)
        for step, given in enumerate(case["steps"]):
            inputs = jnp.array(given["weak_logits"]), jnp.array(given["indices"])
            state, targets = update(state, *inputs, step)
            assert targets.probs.argmax(1).tolist() == given["labels"]
            np.testing.assert_allclose(targets.weights, given["weights"], atol=1e-5)


def test_flexmatch_banks_an_images_first_confident_draw():
    method = methods.make("flexmatch", INFO)
    logits = jnp.array([[0.0, 1, 0], [0, 0, 9], [9, 0, 0], [9, 0, 0]])
    state, _ = method.update(method.init(), logits, jnp.array([7, 7, 7, 3]), 0)
    assert (state.bank[7], state.bank[3], state.counts.tolist()) == (2, 0, [1, 0, 1, 38])
    state, _ = method.update(state, logits[:2], jnp.array([7, 3]), 1)
    assert (state.bank[7], state.bank[3], state.counts.tolist()) == (2, 2, [0, 0, 2, 38])


@pytest.mark.parametrize("accepted", [[], [0, 4], [0, 1, 2, 3, 5, 6, 8]])
def test_freematchs_fairness_loss(accepted):
    method = methods.make("freematch", INFO, momentum=0.5, fairness=0.3)
    logits = logits_of(np.random.default_rng(0))
    state, targets = method.update(method.init(), logits.weak, INDICES, 0)
    weak = softmax(logits.weak, 1)
    usual = (1 / 3 + weak.mean(0)) / (1 / 3 + np.bincount(weak.argmax(1), minlength=3) / 9)

    def expected(strong):
        if not accepted:
            return 0
        probs = softmax(strong[0, accepted], 1)
        shares = [np.mean(probs.argmax(1) == k) for k in range(3)]
        present = np.array([probs[:, k].mean() / shares[k] if shares[k] else 0 for k in range(3)])
        return 0.3 * usual / usual.sum() @ np.log(present / present.sum() + 1e-12)

    def loss(strong):
        chosen = targets._replace(weights=np.isin(INDICES, accepted).astype(np.float32))
        return method.loss(state, chosen, 0, logits=logits._replace(strong=strong))

    value, gradient = jax.value_and_grad(loss)(logits.strong)
    assert value == pytest.approx(expected(logits.strong), rel=1e-5)
    along = slope(expected, logits.strong, logits.strong**2)
    assert np.vdot(gradient, logits.strong**2) == pytest.approx(along, rel=1e-3, abs=1e-7)


def test_debiaspl_shifts_the_pool_loss_by_the_new_average():
    method, logits = methods.make("debiaspl", INFO, momentum=0.5), np.log([[0.8, 0.1, 0.1]])
    _, targets = method.update(method.init(), logits, INDICES[:1], 0)
    expected = 0.4 * np.log([17 / 30, 13 / 60, 13 / 60])
    np.testing.assert_allclose(targets.pool_offset, expected, rtol=1e-5)


def test_acr_matches_a_plain_loop():
    method, rng = methods.make("acr", INFO, threshold=0.8, momentum=0.7), np.random.default_rng(0)
    state, update, loss = method.init(), jax.jit(method.update), jax.jit(method.loss)
    estimate, distances, strength = np.full(3, 1 / 3), np.zeros(3), 2
    anchors, has_label = [PRIOR, np.full(3, 1 / 3), np.array([1, 8, 3]) / 12], INDICES < 2
    for step in range(30):  # 1,000 steps make periods of 2, after a warm-up of 12
        first, second = logits_of(rng, 2), logits_of(rng, 2)
        if step >= 12 and step % 2 == 0:
            strength, distances = 2 * softmax(distances / 2)[0], np.zeros(3)
        extras = {"second_logits": second}
        state, targets = update(state, first.weak, INDICES, step, has_label=has_label, **extras)
        shifted = log_softmax(second.labeled + 2 * np.log(PRIOR), 1)
        expected, counts = -shifted[np.arange(6), LABELS].mean(), np.zeros(3)
        for image, z in enumerate(first.weak):
            q, r = (softmax(z - s * np.log(PRIOR)) for s in (strength, 2))
            balanced = softmax(second.weak[image])
            assert targets.probs[image].argmax() == q.argmax()
            assert targets.weights[image] == (q.max() >= 0.8 or softmax(z).max() >= 0.8)
            if r.max() >= 0.8 or balanced.max() >= 0.8:
                expected -= 3 * log_softmax(second.strong[:, image], 1)[:, r.argmax()].mean() / 9
            counts[balanced.argmax()] += balanced.max() >= 0.8 and not has_label[image]
        if step >= 12 and counts.any():
            estimate = 0.7 * estimate + 0.3 * counts / counts.sum()
            distances += [(entropy(estimate, x) + entropy(x, estimate)) / 2 for x in anchors]
        extras |= {"labels": LABELS, "logits": first, "unlabeled_weight": 3}
        assert loss(state, targets, step, **extras) == pytest.approx(expected, rel=1e-5)
        assert state.strength == pytest.approx(strength, rel=1e-5)
    assert strength not in (2, pytest.approx(2 / 3))


def test_acr_survives_a_class_that_has_died_out():
    assert np.isfinite(_distances(jnp.array([1.0, 0, 0]), jnp.array(PRIOR))).all()


@pytest.mark.parametrize(("step", "corrects"), [(201, False), (202, True)])
def test_cdmad_takes_a_blank_images_logits_away_after_its_warm_up(step, corrects):
    logits, calls = logits_of(np.random.default_rng(0)), []

    def forward(inputs, train=False):
        calls.append((inputs.tolist(), train))
        return jnp.array([[2.0, -1, 0]])

    method, inputs = methods.make("cdmad", INFO), ByView(*[np.zeros((9, 2), np.float32)] * 3)
    _, targets = method.update((), logits.weak, INDICES, step, inputs=inputs, forward=forward)
    expected = softmax(logits.weak - corrects * np.array([2, -1, 0]), 1)
    np.testing.assert_allclose(targets.probs, expected, atol=1e-6)
    assert targets.weights.tolist() == [1] * 9
    predicted = method.predict((), logits.weak, inputs=inputs.weak, forward=forward)
    np.testing.assert_allclose(predicted, logits.weak - [2, -1, 0], atol=1e-6)
    assert calls == [([[1, 1]], True), ([[1, 1]], False)]


def test_cadr_matches_a_plain_loop():
    method, rng = methods.make("cadr", INFO, threshold=0.9, momentum=0.6), np.random.default_rng(0)
    state, average = method.init(), np.full(3, 1 / 3)
    for step in range(4):
        logits = logits_of(rng)
        probs, own = softmax(logits.weak, 1), softmax(logits.labeled, 1)
        coefficients = np.clip(average @ np.linalg.pinv(probs), 0, 5)
        average = 0.6 * average + 0.4 * probs.mean(0)
        thresholds = 0.9 * np.sqrt(average / average.max())
        state, targets = method.update(state, logits.weak, INDICES, step)
        assert targets.weights.tolist() == [p.max() > thresholds[p.argmax()] for p in probs]

        def expected(weak, coefficients=coefficients, own=own, thresholds=thresholds):
            inverse, guesses, total = 1 / (coefficients @ softmax(weak, 1)), own.argmax(1), 0
            for label, guess, confidence in zip(LABELS, guesses, own.max(1), strict=True):
                total -= np.log(6 * inverse[label] / inverse[LABELS].sum())
                if confidence > thresholds[guess]:
                    total += np.log(6 * inverse[guess] / inverse[guesses].sum())
            return total / 6

        def loss(weak, state=state, logits=logits):
            return method.loss(state, None, 0, labels=LABELS, logits=logits._replace(weak=weak))

        value, gradient = jax.value_and_grad(loss)(logits.weak)
        assert value == pytest.approx(expected(logits.weak), abs=1e-5)
        along = slope(expected, logits.weak, logits.weak**2)
        assert np.vdot(gradient, logits.weak**2) == pytest.approx(along, abs=1e-4)
