"""Prior correction and SimPro."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import tiny
from scipy.special import softmax

from adsh_prg.config.loading import to_fields
from adsh_prg.methods import Info
from adsh_prg.methods.contract import check_method
from adsh_prg.methods.prior import with_prior_correction
from adsh_prg.methods.registry import BUNDLED, make
from adsh_prg.methods.settings import MethodSettings
from adsh_prg.runs.folder import RunFolder
from examples.freematch import freematch

INFO = Info(3, pool_size=40, label_counts=(1, 7, 2), batch_size=2, pool_batch_size=4, steps=172)


@pytest.mark.parametrize("factory", [*BUNDLED.values(), freematch])
def test_every_method_keeps_the_contract_under_prior_correction(factory):
    check_method(lambda info: with_prior_correction(factory(info), info))


def test_the_offsets_by_hand():
    method = with_prior_correction(make("fixmatch", INFO), INFO)
    state, priors = method.init(), []
    for sure_of in ([0, 0, 0, None], [1, None, None, None], [None] * 4):
        logits = jnp.array([[9.0 * (k == sure) for k in range(3)] for sure in sure_of])
        state, targets = method.update(state, logits, jnp.arange(4), 0)
        np.testing.assert_allclose(np.exp(targets.labeled_offset), [0.1, 0.7, 0.2], rtol=1e-6)
        assert targets.weights.tolist() == [sure is not None for sure in sure_of]
        priors.append(np.exp(targets.pool_offset))
    expected = [[1 / 3] * 3, [0.99340, 0.00330, 0.00330], [0.74400, 0.25270, 0.00330]]
    np.testing.assert_allclose(priors, expected, atol=1e-5)


@pytest.mark.slow
def test_the_switch_reaches_the_run_and_keeps_the_methods_own_parts(tmp_path):
    tiny.train(tmp_path, {"prior_correction": True})
    tiny.assert_method_was_exercised(tmp_path)
    logged = RunFolder(tmp_path).metrics()[-1]
    assert sum(logged["pool_prior"]) == pytest.approx(1, abs=1e-3)
    assert np.ptp(logged["pool_prior"]) > 0.01
    assert min(logged["threshold"]) < tiny.TINY["threshold"]


@pytest.mark.parametrize("strength", [1.0, 2.0])
def test_simpro_keeps_its_own_offsets_under_the_switch(strength):
    fields = {"method": "simpro", "prior_correction": True, "method_options.strength": strength}
    settings = MethodSettings.of(to_fields(tiny.tiny_config(fields)))
    method = settings.corrected(settings.plain(INFO), INFO)
    _, targets = method.update(method.init(), jnp.zeros((4, 3)), jnp.arange(4), 0)
    np.testing.assert_allclose(targets.pool_offset, strength * np.log([0.1, 0.7, 0.2]), rtol=1e-6)


def test_simpro_matches_a_plain_loop():
    method, rng = make("simpro", INFO, threshold=0.8), np.random.default_rng(0)
    state, update = method.init(), jax.jit(method.update)
    labels = np.array([0.1, 0.7, 0.2])
    pool_prior, joint_prior, accepted = np.full(3, 1 / 3), labels, np.zeros(3)
    for step in range(40):  # 172 steps make periods of 2
        logits = rng.normal([1, 0, -1], 2, (4, 3))
        state, targets = update(state, jnp.asarray(logits), jnp.arange(4), step)
        for row, probs, weight in zip(logits, targets.probs, targets.weights, strict=True):
            q = softmax(row + 2 * np.log(pool_prior))
            np.testing.assert_allclose(probs, q, atol=1e-5)
            assert weight == (q.max() >= 0.8)
            accepted = accepted + q * (q.max() >= 0.8)
        for offset in (targets.labeled_offset, targets.pool_offset):
            np.testing.assert_allclose(offset, 2 * np.log(joint_prior), atol=1e-5)
        if step % 2:
            if accepted.any():
                pool_prior = 0.9 * pool_prior + 0.1 * accepted / accepted.sum()
            joint = accepted + labels * 2 * INFO.batch_size
            joint_prior, accepted = 0.9 * joint_prior + 0.1 * joint / joint.sum(), np.zeros(3)
    assert pool_prior[0] > 0.5
    assert targets.labeled_weight == 0.5  # μN / M = 2 · 10 / 40
