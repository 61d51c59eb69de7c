import re

import jax
import jax.numpy as jnp
import numpy as np
import onnxruntime
import pytest
import tiny
from PIL import Image

from adsh_prg.data.images.files import read_image
from adsh_prg.data.images.frame import Frame
from adsh_prg.errors import UserError
from adsh_prg.inference.onnx_graph import to_onnx
from adsh_prg.inference.sorting import Sorter
from adsh_prg.inference.trained import TrainedRun
from adsh_prg.models.backbones import NETWORKS, VECTOR_NETWORKS
from adsh_prg.models.network import initial_variables

SIZES = {
    "wide_resnet": {"depth": 10, "width": 1},
    "resnet": {"input_size": 20},
    "convnet": {"depth": 3},
    "whitened": {"depth": 4},
    "pooled": {"depth": 3},
    "vit": {"depth": 2, "width": 2, "input_size": 32},
    "dinov2": {"depth": 2, "width": 1},
}


def batch_of(shape):
    return jax.ShapeDtypeStruct((*jax.export.symbolic_shape("batch"), *shape), np.float32)


@pytest.mark.parametrize(
    "name", [pytest.param(x, marks=pytest.mark.slow) if x == "siglip" else x for x in NETWORKS]
)
def test_every_network_runs_alike_as_onnx(name):
    rng, module = np.random.RandomState(0), NETWORKS[name](3, **SIZES.get(name, {}))
    shape = (7,) if name in VECTOR_NETWORKS else (15, 18, 3)
    variables = jax.tree.map(
        lambda x: x + np.float32(0.02 * rng.normal(size=x.shape)),
        initial_variables(module, shape, rng),
    )

    def logits(variables, inputs):
        return module.apply(variables, inputs, False)[0]

    model = to_onnx(lambda inputs: logits(variables, inputs), batch_of(shape), {})
    session = onnxruntime.InferenceSession(model.SerializeToString())
    inputs = np.float32(rng.normal(size=(3, *shape)))
    expected = jax.jit(logits)(variables, inputs)
    for count in (1, 3):
        (found,) = session.run(None, {"inputs": inputs[:count]})
        np.testing.assert_allclose(found, expected[:count], atol=1e-4 * np.abs(expected).max())


def test_what_onnx_cannot_express_is_named():
    with pytest.raises(UserError, match="uses sort"):
        to_onnx(jnp.sort, batch_of((3,)), {})


@pytest.mark.parametrize("fit", ["stretch", "crop", "pad"])
@pytest.mark.parametrize("kind", ["large.jpg", "transparent.png", "deep.png", "turned.jpg"])
def test_the_docs_prepare_an_image_as_predict_does(tmp_path, kind, fit):
    page = (tiny.ROOT / "docs/export.md").read_text()
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], snippet := {})
    rng, exif = np.random.default_rng(0), Image.Exif()
    exif[274] = 6 if kind == "turned.jpg" else 1
    pixels = rng.integers(0, 256, (150, 203, 4 if kind == "transparent.png" else 3), np.uint8)
    pixels = rng.integers(0, 4096, (150, 203), np.uint16) if kind == "deep.png" else pixels
    Image.fromarray(pixels).save(tmp_path / kind, exif=exif)
    about = {"input_shape": [12, 16, 3], "fit": fit, "window": [100, 4000]}
    expected = read_image(tmp_path / kind, Frame(12, 16, 3, fit, (100, 4000))).pixels
    np.testing.assert_array_equal(snippet["prepare"](tmp_path / kind, about), expected)


def test_sorting_stays_in_its_folder_and_replaces_nothing(tmp_path):
    classes = ["..", "../up", "/abs", "a:b", "a?b", "NUL", "unlabeled", "é" * 300, "cat"]
    (tmp_path / "in").mkdir()
    (tmp_path / "in/1.jpg").write_text("photo")
    (tmp_path / "out/cat").mkdir(parents=True)
    (tmp_path / "out/cat/1.jpg").write_text("mine")
    for _ in range(2):
        sorter = Sorter(tmp_path / "out", classes, [str(tmp_path / "in")])
        for label in ["", *classes]:
            sorter.copy(tmp_path / "in/1.jpg", label)
    folders = ["__", "_._up", "_abs", "a_b", "a_b (2)", "_NUL", "unlabeled", "unlabeled (2)"]
    expected = {f"out/{name}/1.jpg": "photo" for name in [*folders, "é" * 100]}
    expected |= {"in/1.jpg": "photo", "out/cat/1.jpg": "mine", "out/cat/1 (2).jpg": "photo"}
    found = {str(x.relative_to(tmp_path)): x.read_text() for x in tmp_path.rglob("*.jpg")}
    assert found == expected
    with pytest.raises(UserError, match="is inside"):
        Sorter(tmp_path / "in/sorted", classes, [str(tmp_path / "in")])


@pytest.mark.slow
@pytest.mark.parametrize("method", ["abc", "acr", "cdmad", "own_methods:everything"])
def test_a_prediction_hook_runs_alike_as_onnx(tmp_path, method):
    tiny.train(tmp_path, {"method": method})
    probabilities, batch = TrainedRun.open(tmp_path).predictor.whole_program()
    images = np.random.default_rng(0).integers(0, 256, (3, 8, 8, 1), np.uint8)
    session = onnxruntime.InferenceSession(to_onnx(probabilities, batch, {}).SerializeToString())
    (found,) = session.run(None, {"inputs": images})
    np.testing.assert_allclose(found, jax.jit(probabilities)(images), atol=1e-4)
