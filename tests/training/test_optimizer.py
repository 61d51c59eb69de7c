import jax
import numpy as np
import pytest

from adsh_prg.config import load_config
from adsh_prg.training.assembly.optimizer import Optimizer


def optimizer(steps=100, **fields):
    fields = {f"optimizer.{name}": value for name, value in fields.items()}
    return Optimizer(steps, **load_config("cifar10_mnar", fields).optimizer)


def test_the_linear_schedule_peaks_after_its_rise_and_ends_at_zero():
    rate = optimizer(schedule="linear", warmup=0.2, learning_rate=2).rate
    assert [rate(step) for step in (0, 9, 19, 20, 60, 100)] == pytest.approx([0.1, 1, 2, 2, 1, 0])


def first_update(params, gradients):
    fields = {"learning_rate": 0.02, "adam_rate": 0.005, "weight_decay": 0}
    rule = optimizer(name="muon", **fields).transformation()
    return jax.jit(rule.update)(gradients, rule.init(params), params)[0]


def test_muon_orthogonalises_hidden_kernels_and_leaves_the_rest_to_adam():
    rng = np.random.default_rng(0)
    shapes = {"conv": (3, 3, 4, 5), "dense": (20, 5), "head": (5, 3)}
    gradients = {
        name: {"kernel": np.float32(rng.normal(size=shape) * rng.uniform(1, 5, shape[-1]))}
        for name, shape in shapes.items()
    }
    gradients["conv"]["bias"] = np.float32([1, -2, 3, -4, 5])
    updates = first_update(jax.tree.map(np.zeros_like, gradients), gradients)
    for name in ("conv", "dense"):
        left, _, right = np.linalg.svd(gradients[name]["kernel"].reshape(-1, 5), False)
        in_own_axes = left.T @ updates[name]["kernel"].reshape(-1, 5) @ right.T / -0.02
        np.testing.assert_allclose(in_own_axes, np.diag(in_own_axes.diagonal()), atol=1e-3)
        # Newton and Schulz's steps bring each singular value only near to 1.
        np.testing.assert_allclose(in_own_axes.diagonal(), 1, atol=0.35)
    for name, part in (("head", "kernel"), ("conv", "bias")):
        expected = -0.005 * np.sign(gradients[name][part])
        np.testing.assert_allclose(updates[name][part], expected, rtol=1e-3)


@pytest.mark.parametrize(("length", "grows"), [(0.5, True), (1, False), (3, False)])
def test_muon_lets_filters_grow_only_up_to_a_length_of_one(length, grows):
    kernel = np.float32(length * np.eye(6, 4))
    update = first_update({"conv": {"kernel": kernel}}, {"conv": {"kernel": -kernel}})
    lengths = np.linalg.norm(kernel + update["conv"]["kernel"], axis=0)
    np.testing.assert_allclose(lengths, length + 0.02 * grows, atol=0.007 if grows else 1e-5)
