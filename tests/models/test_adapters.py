"""The adapters and the heads as modules."""

import json

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
import tiny
import weights
from flax.traverse_util import flatten_dict, unflatten_dict
from sklearn.metrics.pairwise import cosine_similarity

from adsh_prg import core, methods
from adsh_prg.inference.frozen_body import trains
from adsh_prg.models.adapters import Adapter, AdaptFormer
from adsh_prg.models.backbones import NETWORKS, TRANSFORMERS, Dinov2
from adsh_prg.models.heads import CosineHead, apply_head, pointed_at
from adsh_prg.models.network import Network, initial_variables
from adsh_prg.models.weights.pretrained import Pretrained

IMAGES = weights.scaled_images()


def variables_of(module, shape=IMAGES.shape[1:]):
    return initial_variables(module, shape, np.random.RandomState(0))


def outputs(module, variables):
    return jax.jit(module.apply, static_argnums=2)(variables, IMAGES, False)


@pytest.mark.parametrize("name", TRANSFORMERS)
def test_a_new_adapter_leaves_the_logits_as_they_were(name):
    plain = NETWORKS[name](3, depth=2, width=1)
    before = variables_of(plain)
    for kind in ("lora", "adaptformer"):
        adapted = plain.clone(adapter=Adapter(kind, 4, 1.0, blocks=1))
        after = flatten_dict(variables_of(adapted)) | flatten_dict(before)
        added = after.keys() - flatten_dict(before)
        assert {path[1] for path in added} == {"block01"}
        down = next(after[path] for path in added if path[-2:] == ("down", "kernel"))
        assert np.abs(down).max() == pytest.approx(64**-0.5, rel=0.05)
        logits = outputs(adapted, unflatten_dict(after))[0]
        np.testing.assert_allclose(logits, outputs(plain, before)[0], atol=1e-6)


def test_lora_gives_the_features_of_peft(tmp_path):
    module = Dinov2(3, depth=3, width=1, adapter=Adapter("lora", 4, 0.5, blocks=2))
    arrays = flatten_dict(variables_of(module), sep=".")
    loaded = Pretrained.find(str(weights.write_dinov2(tmp_path / "dino", depth=3))).fill(arrays)
    assert all(".adapter" in name or ".head." in name for name in arrays.keys() - loaded)
    for (block, role), factors in weights.lora_factors().items():
        for layer, factor in zip(("down", "up"), factors, strict=True):
            arrays[f"params.block{block:02}.adapter_{role}.{layer}.kernel"] = factor
    recorded = json.loads((tiny.ROOT / "tests/recorded/peft_features.json").read_text())
    features = outputs(module, unflatten_dict(arrays | loaded, "."))[1]
    np.testing.assert_allclose(features, recorded["features"], atol=2e-5)


def test_adaptformer_is_its_formula():
    rng, module = np.random.default_rng(0), AdaptFormer(3, 0.1, np.float32)
    x = rng.normal(size=(5, 8))
    shapes = jax.eval_shape(module.init, jax.random.key(0), x)
    variables = jax.tree.map(lambda leaf: rng.normal(size=leaf.shape), shapes)
    norm, down, up = (variables["params"][name] for name in ("norm", "down", "up"))
    normalized = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5)
    hidden = (normalized * norm["scale"] + norm["bias"]) @ down["kernel"] + down["bias"]
    expected = 0.1 * (hidden.clip(0) @ up["kernel"] + up["bias"])
    np.testing.assert_allclose(jax.jit(module.apply)(variables, x), expected, atol=1e-5)


def test_the_heads_give_scaled_cosines():
    features, directions = np.random.default_rng(0).normal(size=(2, 4, 6))
    head = CosineHead(4).init(jax.random.key(0), features)["params"]
    expected = cosine_similarity(features, head["kernel"].T) / 0.07
    np.testing.assert_allclose(apply_head(head, features), expected, atol=1e-5)
    features *= 3 / np.linalg.norm(features, axis=1, keepdims=True)
    for kind in (head, {"kernel": None, "bias": None}):
        logits = apply_head(pointed_at(kind, directions, 20, feature_length=3), features)
        np.testing.assert_allclose(logits, 20 * cosine_similarity(features, directions), atol=1e-5)


def test_a_bundled_network_keeps_its_own_initialisers():
    class Gated(Network):
        @nn.compact
        def __call__(self, x, train):
            x = nn.Dense(4, kernel_init=nn.initializers.ones, bias_init=nn.initializers.ones)(x)
            return self.head(x * self.param("scale", nn.initializers.constant(0.25), ()))

    params = variables_of(Gated(3), (2,))["params"]
    assert params["scale"] == 0.25
    assert all((value == 1).all() for value in params["Dense_0"].values())


def test_only_what_trains_is_in_the_state_and_no_backward_pass_runs_below_it():
    info = methods.Info(3, 2, (1, 1, 1), 2, 2, 9)
    batch = core.Batch(IMAGES, np.arange(2), IMAGES, np.arange(2))

    def state_and_products(depth):
        module = Dinov2(3, depth=depth, width=1, adapter=Adapter("lora", 4, 1.0, blocks=1))
        views = core.Views(*[lambda keys, images: images] * 2)
        method = methods.make("supervised", info)
        learner = core.Learner(module, method, optax.adam(0.1), views, trains=trains)
        state = jax.eval_shape(learner.init, jax.random.key(0), jnp.asarray(IMAGES))
        return state, jax.jit(learner.step).lower(state, batch).as_text().count("dot_general")

    (_, shallow), (state, deep) = state_and_products(2), state_and_products(3)
    assert deep - shallow == 6  # a block's forward pass: four layers, and two in the attention
    trained = 2 * 2 * 64 * 4 + 64 * 3 + 3
    sizes = [sum(x.size for x in jax.tree.leaves(part)) for part in state[2:5]]
    assert sizes == [trained, trained, 2 * trained + 1]


@pytest.mark.parametrize("name", ["dinov2", "siglip"])
def test_a_large_batch_trains_on_the_logits_of_its_images_alone(name):
    module = NETWORKS[name](3, depth=1, width=1)
    images = np.random.default_rng(0).normal(size=(43, 112, 112, 3))
    variables, apply = (
        variables_of(module, images.shape[1:]),
        jax.jit(module.apply, static_argnums=2),
    )
    alone = np.concatenate([apply(variables, image[None], True)[0] for image in images])
    np.testing.assert_allclose(apply(variables, images, True)[0], alone, atol=1e-5)
