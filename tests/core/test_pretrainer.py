import chex
import jax
import numpy as np
import optax
import pytest
from sklearn.datasets import load_digits

from adsh_prg import core
from adsh_prg.augment.contrastive import ContrastiveViews
from adsh_prg.core import losses
from adsh_prg.models.backbones import PooledNet

IMAGES = np.uint8(15 * load_digits().images[:16, ..., None])


def loss_as_in_the_paper(z, temperature):
    """Algorithm 1 of Chen et al. (2020), which counts from 1."""

    def similarity(i, j):
        return z[i] @ z[j] / (np.linalg.norm(z[i]) * np.linalg.norm(z[j]))

    def pair_loss(i, j):
        others = sum(np.exp(similarity(i, k) / temperature) for k in range(len(z)) if k != i)
        return -np.log(np.exp(similarity(i, j) / temperature) / others)

    pairs = [(2 * k, 2 * k + 1) for k in range(len(z) // 2)]
    return sum(pair_loss(i, j) + pair_loss(j, i) for i, j in pairs) / len(z)


@pytest.mark.parametrize("temperature", [0.05, 0.3, 1.0])
def test_the_contrastive_loss_equals_the_papers_loop(temperature):
    z = np.random.default_rng(0).normal(size=(12, 5))
    found = losses.contrastive_loss(np.float32(z), temperature)
    assert found == pytest.approx(loss_as_in_the_paper(z, temperature), rel=1e-5)


def test_a_view_is_matched_if_its_partner_is_its_nearest():
    angles = np.radians([0, 10, 30, 90])  # The third is nearer to the second than to the fourth.
    assert losses.matched_share(np.stack([np.cos(angles), np.sin(angles)], 1)) == 0.75


def pretrainer(axis_name=None):
    module = PooledNet(10, axis_name=axis_name, depth=1)
    views = ContrastiveViews(least_area=0.7)
    return core.Pretrainer(module, optax.sgd(0.1), views, axis_name=axis_name)


@pytest.fixture(scope="module")
def start():
    return jax.jit(pretrainer().init)(jax.random.key(0), np.float32(IMAGES))


@pytest.fixture(scope="module")
def step():
    return jax.jit(pretrainer().step)


@pytest.mark.slow
def test_four_parts_take_the_step_of_the_whole_batch(start, step):
    start, _ = step(start, IMAGES)  # The first filters leave ties, which rounding would break.
    in_parts = jax.vmap(pretrainer("parts").step, (None, 0), axis_name="parts")
    results = jax.jit(in_parts)(start, IMAGES.reshape(4, 4, 8, 8, 1))
    for part in range(4):
        own = jax.tree.map(lambda leaf, part=part: leaf[part], results)
        chex.assert_trees_all_close(own, step(start, IMAGES), rtol=1e-4, atol=1e-4)


def test_steps_learn_to_match_views_and_leave_the_head_alone(start, step):
    state, matched = start, []
    for _ in range(40):
        state, report = step(state, IMAGES)
        matched.append(report.matched)
    assert np.mean(matched[-5:]) > np.mean(matched[:5]) + 0.2
    chex.assert_trees_all_equal(state.live["params"]["head"], start.live["params"]["head"])
