"""The step on its own: no config, no files and no pmap."""

import dataclasses
import runpy

import chex
import jax
import jax.numpy as jnp
import numpy as np
import optax
import own_methods
import pytest
import tiny
from own_parts import Normed, Plain
from scipy.special import log_softmax, softmax
from sklearn.datasets import make_moons

from adsh_prg import core, methods
from adsh_prg.config import load_config
from adsh_prg.config.loading import to_fields
from adsh_prg.core import network
from adsh_prg.errors import UserError
from adsh_prg.methods import ByView, Method, Targets
from adsh_prg.methods.settings import MethodSettings
from adsh_prg.models.backbones import NETWORKS, Mlp

INFO = methods.Info(
    3, pool_size=40, label_counts=(6, 3, 1), batch_size=4, pool_batch_size=8, steps=9
)
POOL = np.random.default_rng(0).normal(size=(40, 5)).astype(np.float32)
BATCH = core.Batch(POOL[:4], np.array([0, 1, 2, 0]), POOL[4:12], np.arange(4, 12))
KEY = jax.random.key(0)


def noise(scale):
    return jax.vmap(lambda key, x: x + scale * jax.random.normal(key, x.shape))


def learner_of(module, method="fixmatch", **options):
    method = methods.make(method, INFO, threshold=0.4) if isinstance(method, str) else method
    views = core.Views(noise(0), noise(0.5))
    return core.Learner(module, method, optax.sgd(0.1), views, **options)


@pytest.mark.slow
def test_the_example_trains_with_dropout_and_an_optimiser_of_its_own(capsys):
    found = runpy.run_path(str(tiny.ROOT / "examples/own_loop.py"))
    assert list(found["state"].live) == ["params"]
    assert found["accuracy"] > 0.8
    assert "step 600" in capsys.readouterr().out


@pytest.mark.slow
def test_the_pool_helps():
    """Two moons with two labels each, which no straight line parts."""
    pool, truth = make_moons(400, noise=0.05, random_state=0)
    pool = 3 * (pool - pool.mean(0)).astype(np.float32)
    by_height = np.argsort(pool[:, 1])
    rows = np.r_[by_height[:2], by_height[-2:]]
    info = methods.Info(2, 400, (2, 2), 4, 128, 1500)

    def accuracy(weight):
        views = core.Views(noise(0.05), noise(0.35))
        method = methods.make("fixmatch", info, threshold=0.9)
        learner = core.Learner(Mlp(2, width=1), method, optax.adam(3e-3), views, weight, 0.9)
        learner = dataclasses.replace(learner, bn_momentum=0.9)
        state, step = learner.init(KEY, pool[:1]), jax.jit(learner.step)
        for drawn in np.random.default_rng(0).integers(400, size=(info.steps, 128)):
            state, _ = step(state, core.Batch(pool[rows], truth[rows], pool[drawn], drawn))
        return np.mean(learner.logits(state, pool).argmax(1) == truth)

    assert accuracy(1.0) > accuracy(0.0) + 0.08


@pytest.mark.parametrize("name", methods.BUNDLED)
def test_the_step_traces_once(name):
    chex.clear_trace_counter()
    learner = learner_of(Plain(3, True), methods.make(name, INFO))
    step = jax.jit(chex.assert_max_traces(learner.step, n=1), donate_argnums=0)
    state = learner.init(KEY, POOL)
    for _ in range(3):
        state, report = step(state, BATCH)
        state = learner.refresh(state, POOL, np.arange(40))
    assert state.step == 3
    assert np.isfinite(report.loss)


def test_a_module_starts_from_its_own_initialisers_and_drops_out_anew_in_each_step():
    learner = learner_of(Plain(3), methods.make("supervised", INFO))
    state = learner.init(KEY, POOL)
    assert set(state.live["params"]["Dense_0"]["bias"].tolist()) == {0.25}
    step = jax.jit(learner.step)
    first, again, later = (step(state._replace(step=n), BATCH)[1].loss for n in (0, 0, 1))
    assert first == again != later
    np.testing.assert_array_equal(
        learner.logits(state, POOL), Plain(3).apply(state.live, POOL, False)
    )


@pytest.mark.slow
def test_flax_batch_norm_keeps_its_own_momentum_and_reaches_the_average():
    learner = learner_of(Normed(3))
    state, _ = learner.step(learner.init(KEY, POOL), BATCH)
    for variables in (state.live, state.average):
        mean = variables["batch_stats"]["BatchNorm_0"]["mean"]
        np.testing.assert_allclose(mean, 0.5 * BATCH.pool_inputs.mean(0), atol=1e-6)


@pytest.mark.parametrize("forward", ["separate", "joint", "each"])
def test_the_loss_is_the_formula(forward):
    rng = np.random.default_rng(0)
    targets = Targets(
        rng.dirichlet(np.ones(3), 8).astype(np.float32),
        np.array([1, 0, 0.5, 0, 0, 1, 0, 0], np.float32),
        *rng.normal(size=(2, 3)).astype(np.float32),
        labeled_weight=0.25,
    )
    method = Method(
        tuple, lambda state, logits, *_: (logits, targets), loss=lambda *_: 7.0, strong_views=2
    )
    learner = learner_of(Mlp(3, width=1), method, forward=forward, unlabeled_weight=2)
    state, views = (
        learner.init(KEY, POOL),
        ByView(POOL[:4], POOL[4:12], POOL[12:28].reshape(2, 8, 5)),
    )
    loss, (*_, weak_logits) = learner.loss(state.live["params"], state, BATCH, views)

    def logits(*parts):
        return np.asarray(network.apply(learner.module, state.live, np.vstack(parts), KEY).logits)

    parts = POOL[:4], POOL[4:12], POOL[12:28]
    if forward == "joint":
        labeled, weak, strong = np.split(logits(*parts), [4, 12])
    elif forward == "separate":
        weak, (labeled, strong) = logits(parts[1]), np.split(logits(*parts[::2]), [4])
    else:
        labeled, weak, strong = map(logits, parts)
    labeled_loss = -log_softmax(labeled + targets.labeled_offset, 1)[range(4), BATCH.labels].mean()
    each = -(targets.probs * log_softmax(strong.reshape(2, 8, 3) + targets.pool_offset, 2)).sum(2)
    np.testing.assert_allclose(weak_logits, weak, atol=1e-5)
    expected = 0.25 * labeled_loss + 2 * (each @ targets.weights).sum() / 16 + 7
    assert loss == pytest.approx(expected, rel=1e-5)


def test_the_average_warms_up_and_the_running_statistics_are_debiased():
    learner = learner_of(Mlp(3, width=1), bn_momentum=0.999)
    state, average = learner.init(KEY, POOL), np.zeros(3)
    gradients = jax.tree.map(jnp.ones_like, state.live["params"])
    for step, value in enumerate((5.0, 7.0)):
        stats = jax.tree.map(
            lambda leaf, v=value: jnp.full_like(leaf, v), state.live["batch_stats"]
        )
        state = learner.apply(state, gradients, {"batch_stats": stats})
        decay = (1 + step) / (10 + step)
        average = decay * average + (1 - decay) * state.live["params"]["head"]["bias"]
    np.testing.assert_allclose(state.average["params"]["head"]["bias"], average, rtol=1e-5)
    for leaf in jax.tree.leaves(state.live["batch_stats"]):
        np.testing.assert_allclose(leaf, (0.999 * 5 + 7) / 1.999, rtol=1e-4)


def test_refresh_shows_the_method_every_image_once():
    pool = np.random.default_rng(0).normal(size=(300, 5)).astype(np.float32)
    learner = learner_of(Plain(3), Method(tuple, None, refresh=lambda state, scores: scores))
    state = learner.init(KEY, pool)
    scores = learner.refresh(state, pool, np.arange(300)[::-1]).method
    probs = softmax(Plain(3).apply(state.live, pool, False), 1)
    chex.assert_trees_all_close(
        tuple(scores), (probs.max(1), probs.argmax(1), np.arange(300)[::-1]), atol=1e-6
    )


@pytest.mark.parametrize("weak_gradient", [False, True])
def test_the_weak_logits_have_a_gradient_only_on_request(weak_gradient):
    def update(state, logits, indices, step):
        return state, Targets(jax.nn.softmax(logits), jnp.zeros(8), labeled_weight=0.0)

    def loss(state, targets, step, *, logits):
        return logits.weak[:, 0].mean()

    learner = learner_of(Plain(3), Method(tuple, update, loss=loss, weak_gradient=weak_gradient))
    state, _ = learner.step(learner.init(KEY, POOL), BATCH)
    np.testing.assert_allclose(state.live["params"]["last"]["bias"], [-0.1 * weak_gradient, 0, 0])


def test_a_method_that_asks_for_everything_gets_the_same_from_a_split_batch():
    whole = learner_of(Mlp(3, width=1), own_methods.everything(INFO, 0.4))
    split = dataclasses.replace(whole, module=Mlp(3, axis_name="parts", width=1), axis_name="parts")
    state, batch = whole.init(KEY, POOL), BATCH._replace(pool_has_label=np.arange(8) < 3)
    parts = jax.tree.map(lambda array: array.reshape(4, -1, *array.shape[1:]), batch)
    on_parts = jax.jit(jax.vmap(split.step, (None, 0), axis_name="parts"))(state, parts)
    after, report = jax.jit(whole.step)(state, batch)
    assert after.method.tolist() == [2, 1, 1]
    assert report.weights[3:].any() and not report.weights[:3].any()  # noqa: PT018
    for part in range(4):
        own = jax.tree.map(lambda leaf, part=part: leaf[part], on_parts)
        chex.assert_trees_all_close(own, (after, report), atol=1e-5)


def test_a_method_pays_only_for_what_it_asks_for():
    def flops(**parts):
        learner = learner_of(Mlp(3), methods.make("fixmatch", INFO)._replace(**parts))
        state = jax.eval_shape(learner.init, KEY, POOL)
        return jax.jit(learner.step).lower(state, BATCH).cost_analysis()["flops"]

    plain = flops()
    assert flops(loss=lambda *_, **offered: 0.0) == pytest.approx(plain, rel=1e-4)
    assert flops(strong_views=2) > 1.3 * plain


def test_a_second_head_needs_features():
    with pytest.raises(UserError, match=r"must return \(logits, features\)"):
        learner_of(Plain(3), "abc").init(KEY, POOL)


def test_a_new_simpro_run_has_a_weak_and_a_strong_labelled_view_and_two_strong_ones():
    config = load_config("digits_mnar", {"method": "simpro"})
    method = MethodSettings.of(to_fields(config)).plain(INFO)
    learner = learner_of(NETWORKS["linear"](3), method)
    state = learner.init(KEY, POOL)
    views = learner.augment(state, BATCH)
    np.testing.assert_array_equal(views.labeled[::2], BATCH.inputs)
    assert 0.3 < np.std(views.labeled[1::2] - BATCH.inputs) < 0.7
    assert views.strong.shape == (2, 8, 5)
    assert np.all(views.strong[0] != views.strong[1])

    logits = network.apply(learner.module, state.live, views.labeled).logits
    # With ten labels, the prior has a strength of 1, where the paper has 2.
    adjusted = log_softmax(logits + np.log([0.6, 0.3, 0.1]), 1)
    expected = -adjusted[range(8), np.repeat(BATCH.labels, 2)].mean()
    assert jax.jit(learner.step)(state, BATCH)[1].labeled_loss == pytest.approx(expected, 1e-4)
