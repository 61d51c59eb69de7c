import chex
import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from sklearn.datasets import load_sample_image

from adsh_prg.models.backbones.convnet import ConvNet
from adsh_prg.models.backbones.pooled import PatchWhitening, PooledNet
from adsh_prg.models.backbones.resnet import ResNet
from adsh_prg.models.backbones.whitened import WhitenedNet, decorrelate_patches
from adsh_prg.models.backbones.wide_resnet import WideResNet
from adsh_prg.models.batch_norm import NormAct
from adsh_prg.models.convolution import convolve, convolve_on_cpu, convolve_patches
from adsh_prg.models.cpu.pooling import halve_on_cpu
from adsh_prg.models.network import initial_variables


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
@pytest.mark.parametrize("kind", [ConvNet, PooledNet, WhitenedNet, WideResNet])
def test_any_input_gives_float32_logits(kind, shape):
    (logits, _), variables = shapes_of(kind(7, jnp.bfloat16, depth=10, width=1), shape)
    chex.assert_shape(logits, (2, 7))
    chex.assert_type([logits, *jax.tree.leaves(variables)], jnp.float32)


def test_a_patch_is_taken_apart_into_its_mean_and_its_differences():
    patch = np.array([[1.0, 2.0], [3.0, 8.0]], np.float32).reshape(1, 2, 2, 1)
    # Half of: the sum, left minus right, top minus bottom, and one diagonal minus the other.
    expected = [7, -3, -4, 2, -7, 3, 4, -2]
    np.testing.assert_allclose(decorrelate_patches(patch, 2).ravel(), expected, atol=1e-6)


def test_the_fixed_filters_decorrelate_a_photo():
    photo = load_sample_image("china.jpg")[None, :424:4, ::4].astype(np.float32)
    pixels = photo.reshape(53, 2, 80, 2, 3).swapaxes(1, 2).reshape(-1, 12)
    components = np.reshape(decorrelate_patches(photo, 2), (-1, 24))[:, :12]

    def mean_correlation(columns):
        return np.abs(np.corrcoef(columns.T)[np.triu_indices(12, 1)]).mean()

    assert mean_correlation(pixels) > 0.8
    assert mean_correlation(components) < 0.1


def test_patch_whitening_evens_out_a_photo_and_keeps_both_signs():
    photo = load_sample_image("china.jpg")[None, :424:4, ::4].astype(np.float32)
    both, _ = PatchWhitening().apply({}, photo, True, mutable="batch_stats")
    chex.assert_shape(both, (*photo.shape[:3], 24))
    components = np.reshape(both[..., :12] - both[..., 12:], (-1, 12))
    np.testing.assert_allclose(components.mean(0), 0, atol=1e-3)
    np.testing.assert_allclose(components.std(0), 1, atol=0.01)


def test_the_pooled_network_starts_with_unit_filters_that_pass_their_channels_on():
    params = initial_variables(PooledNet(3, depth=1), (8, 8, 3), np.random.RandomState(0))["params"]
    kernel = params["Conv_1"]["kernel"]
    np.testing.assert_array_equal(kernel[1, 1, :, :32], np.eye(32))
    np.testing.assert_allclose(np.square(kernel).sum((0, 1, 2)), 1, atol=0.2)


@pytest.mark.parametrize("shape", [(2, 4, 6, 3), (1, 5, 7, 2)])
def test_pooling_on_a_cpu_matches_flax_in_values_and_gradients(shape):
    x = np.random.default_rng(0).normal(size=shape).astype(np.float32)

    def results(pool):
        y, pullback = jax.vjp(pool, x)
        return y, pullback(y + 1)

    expected = results(lambda x: nn.max_pool(x, (2, 2), (2, 2)))
    chex.assert_trees_all_equal(results(halve_on_cpu), expected)


def test_equal_maxima_share_their_gradient():
    window = jnp.array([[2.0, 2.0], [1.0, 0.0]]).reshape(1, 2, 2, 1)
    gradient = jax.grad(lambda x: halve_on_cpu(x).sum())(window)
    assert gradient.ravel().tolist() == [0.5, 0.5, 0, 0]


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


@pytest.mark.parametrize(("depth", "parameters"), [(18, 11_689_512), (50, 25_557_032)])
def test_resnets_have_their_published_size(depth, parameters):
    _, variables = shapes_of(ResNet(1000, depth=depth), (84, 84, 3))
    assert sum(leaf.size for leaf in jax.tree.leaves(variables["params"])) == parameters


def test_initial_weights_have_the_papers_spread():
    variables = initial_variables(WideResNet(50, depth=10), (8, 8, 3), np.random.RandomState(0))
    params, statistics = variables["params"], variables["batch_stats"]["NormAct_0"]
    assert params["Conv_7"]["kernel"].shape == (3, 3, 64, 128)
    assert params["Conv_7"]["kernel"].std() == pytest.approx((2 / (9 * 128)) ** 0.5, rel=0.02)
    assert params["head"]["kernel"].std() == pytest.approx((2 / (128 + 50)) ** 0.5, rel=0.03)
    starts = {name: set(values) for name, values in (params["NormAct_0"] | statistics).items()}
    assert starts == {"scale": {1}, "bias": {0}, "mean": {0}, "var": {1}}


@pytest.mark.parametrize(
    ("shape", "features", "size", "stride"),
    [
        ((3, 9, 14, 128), 130, 3, 1),  # Winograd throughout, with partial tiles
        ((34, 32, 32, 16), 16, 3, 1),  # Winograd's kernel gradient, in several chunks
        ((2, 5, 4, 3), 4, 3, 1),
        ((34, 33, 30, 8), 5, 3, 2),
        ((2, 7, 6, 4), 8, 1, 2),
        ((2, 11, 12, 3), 8, 7, 2),
        ((2, 2, 3, 5), 4, 3, 1),
    ],
)
def test_the_cpu_convolution_matches_the_plain_one(shape, features, size, stride):
    rng = np.random.default_rng(0)
    x = rng.normal(size=shape).astype(np.float32)
    kernel = rng.normal(size=(size, size, shape[-1], features)).astype(np.float32)

    @jax.jit
    def results(x, kernel):
        y = convolve(x, kernel, stride)
        paths = (convolve, convolve_on_cpu, convolve_patches)
        each = (jax.vjp(lambda *a, f=f: f(*a, stride), x, kernel) for f in paths)
        return [(value, *pullback(jnp.sin(y))) for value, pullback in each]

    with jax.default_matmul_precision("highest"):
        for expected, *others in zip(*results(x, kernel), strict=True):
            for actual in others:
                np.testing.assert_allclose(actual, expected, atol=2e-5 * np.abs(expected).max())
