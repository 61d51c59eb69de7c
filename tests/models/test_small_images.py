import chex
import flax.linen as nn
import jax
import numpy as np
import pytest

from adsh_prg.models.backbones.pooled import PooledNet
from adsh_prg.models.cpu import small_images
from adsh_prg.models.cpu.convolution import convolve
from adsh_prg.models.network import initial_variables

PIXELS_FIRST, BATCH_FIRST = (1, 2, 0, 3), (2, 0, 1, 3)


def with_gradients(function, *arguments):
    result, backward = jax.vjp(function, *arguments)
    return result, backward(np.float32(np.random.default_rng(1).normal(size=result.shape)))


@pytest.mark.parametrize("sides", [(1, 2), (3, 3), (6, 7), (24, 13), (48, 32)])
def test_a_convolution_and_its_gradients_are_the_direct_ones(sides):
    rng = np.random.default_rng(0)
    x, kernel = (np.float32(rng.normal(size=shape)) for shape in [(*sides, 2, 3), (3, 3, 3, 4)])

    def direct(x, kernel):
        return convolve(x.transpose(BATCH_FIRST), kernel, 1).transpose(PIXELS_FIRST)

    found, expected = (
        jax.tree.leaves(jax.jit(with_gradients, static_argnums=0)(each, x, kernel))
        for each in (small_images.convolve, direct)
    )
    for own, other in zip(found, expected, strict=True):
        assert np.linalg.norm(own - other) < 2e-5 * np.linalg.norm(other)


def test_pooling_and_its_gradient_are_flaxs():
    def plain(x):
        return nn.max_pool(x.transpose(BATCH_FIRST), (2, 2), (2, 2)).transpose(PIXELS_FIRST)

    x = np.float32(np.random.default_rng(0).normal(size=(5, 7, 2, 3)))
    chex.assert_trees_all_close(with_gradients(small_images.halve, x), with_gradients(plain, x))


def test_the_pooled_network_is_the_same_in_either_layout(monkeypatch):
    rng, network = np.random.RandomState(0), PooledNet(3)
    variables = initial_variables(network, (9, 12, 3), rng)
    images = np.float32(rng.normal(size=(4, 9, 12, 3)))

    def outputs():
        return jax.jit(lambda x: network.apply(variables, x, True, mutable="batch_stats"))(images)

    small = outputs()
    monkeypatch.setattr(small_images, "LONGEST_SIDE", 0)
    chex.assert_trees_all_close(small, outputs(), atol=1e-3)
