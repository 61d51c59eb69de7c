import json
import shutil

import frozen
import numpy as np
import pytest
import tiny
import weights
from PIL import Image
from safetensors.numpy import load_file, save_file
from scipy import special
from sklearn.datasets import load_sample_images

from adsh_prg import progress
from adsh_prg.data.images.frame import Frame
from adsh_prg.errors import UserError
from adsh_prg.features.encoder import Encoder
from adsh_prg.features.store import FeatureStore
from adsh_prg.inference.embed import write_features
from adsh_prg.project.settings import Given

RECORDED = json.loads((tiny.ROOT / "tests/recorded/transformers_tokens.json").read_text())
MEAN, STD = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])


def photos(height, width):
    return np.stack(load_sample_images().images)[:, 100 : 100 + height, 200 : 200 + width]


@pytest.mark.hub
@pytest.mark.parametrize(
    ("name", "size"), [(name, s) for name, sizes in RECORDED["class_tokens"].items() for s in sizes]
)
def test_embed_gives_the_class_tokens_of_transformers(tmp_path, name, size):
    height, width = map(int, size.split("x"))
    files = [str(tmp_path / f"{number}.png") for number in range(2)]
    for file, pixels in zip(files, photos(height, width), strict=True):
        Image.fromarray(pixels).save(file)
    fields = {"encoder.name": name, "data.height": height, "data.width": width}
    write_features(Given.read(fields).settings(), files, tmp_path / "features.npz")
    features = np.load(tmp_path / "features.npz")["features"]
    np.testing.assert_allclose(features, RECORDED["class_tokens"][name][size], atol=2e-3)


def plain_class_token(tensors, image, depth):
    def norm(x, name):
        x = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-6)
        return x * tensors[f"{name}.weight"] + tensors[f"{name}.bias"]

    def dense(x, name):
        return x @ tensors[f"{name}.weight"].reshape(-1, x.shape[1]).T + tensors[f"{name}.bias"]

    image = ((image / 255 - MEAN) / STD).transpose(2, 0, 1)
    patches = [image[:, y : y + 14, x : x + 14].ravel() for y in (0, 14) for x in (0, 14)]
    x = dense(np.array(patches), "embeddings.patch_embeddings.projection")
    x = np.vstack([tensors["embeddings.cls_token"][0], x])
    x += tensors["embeddings.position_embeddings"][0]
    for block in (f"encoder.layer.{number}" for number in range(depth)):
        y, roles = norm(x, f"{block}.norm1"), ("query", "key", "value")
        query, key, value = (dense(y, f"{block}.attention.attention.{role}") for role in roles)
        y = dense(special.softmax(query @ key.T / 8, 1) @ value, f"{block}.attention.output.dense")
        x += y * tensors[f"{block}.layer_scale1.lambda1"]
        y = dense(norm(x, f"{block}.norm2"), f"{block}.mlp.fc1")
        y = dense(y * special.ndtr(y), f"{block}.mlp.fc2")
        x += y * tensors[f"{block}.layer_scale2.lambda1"]
    return norm(x, "layernorm")[0]


def test_a_transformer_matches_a_plain_implementation(tmp_path):
    folder, images = weights.write_dinov2(tmp_path / "encoder", depth=2), photos(28, 28)
    expected = [plain_class_token(load_file(folder / "model.safetensors"), x, 2) for x in images]
    encoder = Encoder.find(str(folder), Frame(28, 28), "float32")
    np.testing.assert_allclose(encoder(images), expected, atol=1e-3)


def test_a_resnet_is_an_encoder_too(tmp_path):
    save_file(tensors := weights.random_resnet18(), tmp_path / "model.safetensors")
    encoder, images = Encoder.find(str(tmp_path), Frame(32, 32), "float32"), photos(32, 32)[:1]
    expected = weights.features(tensors, ((images[0] / 255 - MEAN) / STD).transpose(2, 0, 1))
    assert encoder.size == len(expected)
    np.testing.assert_allclose(encoder(images)[0], expected, atol=1e-3)


def test_an_unsupported_model_is_refused_from_its_config_alone(tmp_path):
    config = {"model_type": "dinov2", "num_attention_heads": 24, "use_swiglu_ffn": True}
    (tmp_path / "config.json").write_text(json.dumps(config))
    with pytest.raises(UserError, match=r"encoder\.name .* its use_swiglu_ffn is True"):
        Encoder.find(str(tmp_path), Frame(), "float32")


def test_only_new_content_is_embedded_and_an_unreadable_image_gets_nothing(tmp_path, monkeypatch):
    home, embedded, embed = frozen.write_project(tmp_path), [], Encoder.__call__
    monkeypatch.setattr(Encoder, "__call__", lambda self, x: embedded.extend(x) or embed(self, x))
    encoder = Encoder.find(str(home / "encoder"), Frame(28, 28), "float32")
    store = FeatureStore(home / "cache", encoder)
    first = store.load(home / "photos", ["red00.png", "red01.png"], encoder.frame)

    moved = shutil.move(home / "photos", home / "moved")
    (moved / "red01.png").rename(moved / "renamed.png")
    (moved / "broken.png").write_bytes(b"no image")
    second = store.load(moved, ["broken.png", "renamed.png", "blue00.png"], encoder.frame)
    assert len(embedded) == 3
    assert (second.rows.tolist(), list(second.failures)) == ([-1, 1, 2], [0])
    np.testing.assert_array_equal(second.inputs[1], first.inputs[1])

    other = Encoder.find(
        str(weights.write_dinov2(home / "other", seed=1)), encoder.frame, "float32"
    )
    FeatureStore(home / "cache", other).load(moved, ["renamed.png"], encoder.frame)
    assert len(embedded) == 4


@pytest.mark.slow
def test_two_hosts_embed_and_fit_as_one_does(tmp_path):
    home = frozen.write_project(tmp_path)
    labels = frozen.write_labels(home / "labels.csv", blue=4, green=2, red=1)
    fit = ["fit", home / "photos", f"--labels={labels}", *frozen.flags(home), "--workdir=two"]
    first, second = (
        [*fit, f"--config.data.cache_dir=cache{number}", *flags]
        for number, flags in enumerate(tiny.cluster_flags())
    )
    with tiny.started(first, cwd=home) as primary, tiny.started(second, cwd=home) as other:
        assert "Embedding" in tiny.finish(primary)
        tiny.finish(other)
    frozen.fit(home, labels)
    kernels = (np.load(home / x / "probe.npz")["params.head.kernel"] for x in ("two", "run"))
    np.testing.assert_allclose(*kernels, atol=1e-3)


@pytest.mark.slow
def test_a_transformer_fine_tunes_only_its_last_blocks(tmp_path):
    folder = weights.write_dinov2(tmp_path / "encoder", depth=4)
    fields = {"model.pretrained": folder, "model.name": None, "model.depth": None, "steps": 2}
    tiny.train(tmp_path / "run", fields | {"finetune.input_size": 28, "method": "supervised"})
    arrays, tensors = tiny.final_arrays(tmp_path / "run"), load_file(folder / "model.safetensors")
    kept = [
        np.array_equal(
            arrays[f"live.params.block0{number}.hidden.bias"],
            tensors[f"encoder.layer.{number}.mlp.fc1.bias"],
        )
        for number in range(4)
    ]
    assert kept == [True, True, True, False]


def test_new_files_are_hashed_once_and_with_progress(tmp_path, monkeypatch, caplog):
    home, names = frozen.write_project(tmp_path), ["red00.png", "red01.png", "gone.png"]
    encoder = Encoder.find(str(home / "encoder"), Frame(28, 28), "float32")
    monkeypatch.setattr(progress, "_SECONDS_PER_LINE", 0)
    caplog.set_level("INFO", "adsh_prg")
    first = FeatureStore(home / "cache", encoder).load(home / "photos", names, encoder.frame)
    assert "reading: 2 of 3 files" in caplog.text
    assert first.rows.tolist() == [0, 1, -1]

    caplog.clear()
    again = FeatureStore(home / "cache", encoder).load(home / "photos", names, encoder.frame)
    assert "reading" not in caplog.text
    np.testing.assert_array_equal(again.inputs, first.inputs)
