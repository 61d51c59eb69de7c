import jax
import numpy as np
import pytest
from scipy.special import log_softmax, softmax

from adsh_prg import methods
from adsh_prg.methods import ByView

INFO = methods.Info(3, 40, label_counts=(8, 2, 4), batch_size=6, pool_batch_size=9, steps=1000)


def test_the_loss_and_its_gradient_match_a_plain_loop_on_average():
    rng, balance = np.random.default_rng(0), np.array([0.25, 1, 0.5])
    logits = ByView(*(2 * rng.normal(size=(*size, 3)) for size in [(6,), (9,), (2, 9)]))
    labels, method = np.arange(6) % 3, methods.make("abc", INFO, threshold=0.7)

    expected, gradient = 0, np.zeros((2, 9, 3))
    for row, label in zip(logits.labeled, labels, strict=True):
        expected -= balance[label] * log_softmax(row)[label] / 6
    for image, probs in enumerate(softmax(logits.weak, 1)):
        chance = (probs.max() >= 0.7) * (
            1 - 0.6 * (1 - balance[probs.argmax()])
        )  # 601 is on a stair
        for view, row in enumerate(logits.strong[:, image]):
            expected -= 3 * chance * probs @ log_softmax(row) / 9
            gradient[view, image] = 3 * chance * (softmax(row) - probs) / 9
    assert 0 < np.count_nonzero(gradient[0, :, 0]) < 9

    def loss(second_logits, key):
        extras = {"key": key, "labels": labels, "unlabeled_weight": 3}
        return method.loss(method.init(), None, 601, second_logits=second_logits, **extras)

    keys = jax.random.split(jax.random.key(0), 20_000)
    values, gradients = jax.vmap(jax.value_and_grad(loss), (None, 0))(logits, keys)
    assert values.mean() == pytest.approx(expected, rel=0.01)
    np.testing.assert_allclose(gradients.strong.mean(0), gradient, atol=0.004)
    counted = np.asarray(gradients.strong).any(-1)
    np.testing.assert_array_equal(counted[:, 0], counted[:, 1])  # The views share one draw.
