import chex
import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from adsh_prg.models.convnet import ConvNet
from adsh_prg.models.layers import NormAct
from adsh_prg.models.wide_resnet import WideResNet


def shapes_of(network, input_shape):
    inputs = jnp.zeros((2, *input_shape))
    return jax.eval_shape(lambda: network.init_with_output(jax.random.key(0), inputs, train=False))


@pytest.mark.parametrize(
    ("network", "millions"), [(WideResNet(10), 1.47), (WideResNet(100, width=8), 23.40)]
)
def test_wide_resnets_have_their_published_size(network, millions):
    _, variables = shapes_of(network, (32, 32, 3))
    assert (
        round(sum(leaf.size for leaf in jax.tree.leaves(variables["params"])) / 1e6, 2) == millions
    )


@pytest.mark.parametrize("shape", [(8, 8, 1), (37, 21, 3), (1, 1, 3)])
@pytest.mark.parametrize("kind", [ConvNet, WideResNet])
def test_any_input_gives_float32_logits(kind, shape):
    logits, variables = shapes_of(kind(7, jnp.bfloat16, depth=10, width=1), shape)
    chex.assert_shape(logits, (2, 7))
    chex.assert_type([logits, *jax.tree.leaves(variables)], jnp.float32)


@pytest.mark.parametrize("slope", [0.0, 0.1, 1.0])
def test_normalisation_matches_flax_in_values_statistics_and_gradients(slope):
    rng = np.random.default_rng(0)
    x, cotangent = rng.normal(1, 2, (2, 6, 5, 4, 3)).astype(np.float32)
    params = {name: rng.normal(size=3).astype(np.float32) for name in ("scale", "bias")}

    def ours(params, x):
        return NormAct(slope).apply({"params": params}, x, True, mutable=["batch_stats"])

    def flax(params, x):
        stats = {"mean": jnp.zeros(3), "var": jnp.ones(3)}
        y, stats = nn.BatchNorm(False, momentum=0).apply(
            {"params": params, "batch_stats": stats}, x, mutable=["batch_stats"]
        )
        return nn.leaky_relu(y, slope), stats

    def results(layer):
        y, pullback, stats = jax.vjp(layer, params, x, has_aux=True)
        return y, stats, pullback(cotangent)

    chex.assert_trees_all_close(results(ours), results(flax), atol=2e-5, rtol=1e-5)
