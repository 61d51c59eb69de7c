import json
import shutil
from pathlib import Path

import flax.traverse_util
import jax
import numpy as np
import pytest
import tiny
import weights
from PIL import Image
from safetensors.numpy import load_file, save_file
from sklearn.datasets import load_sample_images

from adsh_prg.config import load_config
from adsh_prg.config.loading import to_fields
from adsh_prg.config.networks import DEFAULT_WEIGHTS
from adsh_prg.data.sources import load_dataset
from adsh_prg.errors import UserError
from adsh_prg.inference.export import write_export
from adsh_prg.inference.trained import TrainedRun
from adsh_prg.models.backbones.resnet import ResNet
from adsh_prg.models.network import initial_variables
from adsh_prg.models.weights.pretrained import Pretrained
from adsh_prg.sweeps import planning
from adsh_prg.training.assembly.automatic import Hardware, by_hardware

SETTINGS = {"mean": [0.2, 0.5, 0.7], "std": [0.3, 0.2, 0.4], "input_size": [3, 160, 160]}
TIMM = json.loads((tiny.ROOT / "tests/recorded/timm_logits.json").read_text())


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    path = tmp_path_factory.mktemp("weights") / "model.safetensors"
    save_file(weights.random_resnet18(), path)
    config = {"architecture": "resnet18", "pretrained_cfg": SETTINGS}
    path.with_name("config.json").write_text(json.dumps(config))
    return path


def photos(height, width):
    return np.stack(load_sample_images().images)[:, 100 : 100 + height, 200 : 200 + width]


def imagenet_logits(source, images):
    """With the file's own head, which training replaces."""
    found = Pretrained.find(source)
    tensors = load_file(found.path)
    network = ResNet(len(tensors["fc.bias"]), depth=found.depth)
    fresh = initial_variables(network, images.shape[1:], np.random.default_rng(0))
    del fresh["params"]["head"]
    filled = found.fill(flax.traverse_util.flatten_dict(fresh, sep="."))
    filled |= {"params.head.kernel": tensors["fc.weight"].T, "params.head.bias": tensors["fc.bias"]}
    variables = flax.traverse_util.unflatten_dict(filled, ".")
    return jax.jit(network.apply, static_argnums=2)(
        variables, (images - found.mean) / found.std, False
    )[0]


@pytest.mark.hub
@pytest.mark.parametrize("name", TIMM["logits"])
def test_logits_match_timms_on_real_photos(name):
    logits = imagenet_logits(name, photos(224, 224))
    np.testing.assert_allclose(logits[:, ::10], TIMM["logits"][name], atol=1e-3, rtol=0)


def test_logits_match_a_plain_implementation(file):
    tensors, images = load_file(file), photos(45, 64)
    normalized = (images / 255 - SETTINGS["mean"]) / SETTINGS["std"]
    features = np.stack([weights.features(tensors, x.transpose(2, 0, 1)) for x in normalized])
    expected = features @ tensors["fc.weight"].T
    np.testing.assert_allclose(imagenet_logits(str(file), images), expected, atol=1e-3, rtol=0)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"layer2.0.bn1.bias": None}, r"it lacks layer2\.0\.bn1\.bias"),
        ({"layer1.0.se.fc1.weight": np.ones(1)}, r"it has an extra layer1\.0\.se"),
        ({"conv1.weight": np.ones((64, 1, 7, 7))}, r"conv1\.weight has the shape \[64, 1, 7, 7\]"),
        ({"bn1.bias": np.full(64, np.nan)}, r"bn1\.bias is not finite"),
        ({"layer4.1.conv1.weight": None}, "is not a ResNet-18, -34 or -50"),
    ],
)
def test_a_mismatched_file_is_named(file, tmp_path, change, message):
    tensors = {k: v for k, v in (load_file(file) | change).items() if v is not None}
    save_file(tensors, tmp_path / "other.safetensors")
    with pytest.raises(UserError, match=rf"other\.safetensors.*{message}"):
        imagenet_logits(str(tmp_path / "other.safetensors"), photos(8, 8))


def test_other_files_are_refused_before_a_run_folder_is_made(file, tmp_path):
    (tmp_path / "model.pth").write_bytes(b"\x80\x04 a pickle")
    for fields, message in [
        ({"model.pretrained": tmp_path / "model.pth"}, "is no safetensors file"),
        ({"model.pretrained": tmp_path / "absent.safetensors"}, "does not exist"),
        ({"model.pretrained": "resnet18"}, "no OWNER/MODEL name"),
        ({"model.pretrained": file}, "model.name is convnet, but .* has resnet"),
        ({"model.pretrained": file, "model.name": None}, "model.depth is 2, but .* has 18"),
    ]:
        with pytest.raises(UserError, match=message):
            tiny.train(tmp_path / "run", fields)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("fields", "continues", "size"),
    [
        ({}, False, 96),
        ({"data.height": 32}, False, 96),
        ({"data.height": 224, "data.width": 200}, False, 200),
        ({}, True, 70),
        ({"finetune.input_size": 128}, True, 128),
    ],
)
def test_the_network_and_the_cache_agree_on_the_input_size(file, fields, continues, size):
    earlier = {"model.depth": 18, "finetune.input_size": 70, "data.default_side": 70}
    earlier["model.pretrained"] = str(file)
    config = load_config("folder", {"model.pretrained": file, **fields})
    earlier = to_fields(load_config("folder", earlier)) if continues else {}
    chosen = by_hardware(to_fields(config), Hardware.here(), earlier)
    assert chosen["finetune.input_size"] == chosen["data.default_side"] == size


def test_a_sweep_can_compare_weights_with_none():
    runs = planning.plan(tiny.tiny_config(), None, None, ["model.pretrained=,timm/resnet18"])
    assert [config.model.pretrained for _, config in runs] == ["", "timm/resnet18"]


def test_frozen_stages_cost_no_backward_pass():
    def flops(frozen_stages, differentiate):
        network, images = ResNet(3, frozen_stages=frozen_stages), np.zeros((2, 64, 64, 3))
        shapes = jax.eval_shape(lambda: network.init(jax.random.key(0), images, False))
        total = differentiate(lambda variables, x: network.apply(variables, x, False)[0].sum())
        return jax.jit(total).lower(shapes, images).cost_analysis()["flops"]

    forward = flops(0, lambda function: function)
    assert flops(4, jax.grad) < 1.05 * forward < flops(2, jax.grad) < flops(0, jax.grad)


def fine_tune(workdir, source, overrides=None):
    fields = {
        "model.pretrained": source,
        "model.name": None,
        "model.depth": None,
        "finetune.input_size": 16,
        "finetune.frozen_stages": 3,
        "optimizer.schedule": "constant",
        "optimizer.learning_rate": 0.01,
        "augment.num_operations": 0,
        "steps": 1,
    }
    return tiny.train(workdir, fields | (overrides or {}))


@pytest.mark.slow
def test_the_body_learns_at_its_own_rate_and_the_frozen_part_not_at_all(file, tmp_path):
    tensors, moves = load_file(file), []
    for rate in (0.1, 0.4):
        fine_tune(tmp_path / str(rate), file, {"finetune.body_rate": rate})
        arrays = tiny.final_arrays(tmp_path / str(rate))
        moves.append(arrays["live.params.layer4_1_bn2.bias"] - tensors["layer4.1.bn2.bias"])
    assert np.abs(moves[0]).max() > 1e-5
    np.testing.assert_allclose(moves[1], 4 * moves[0], atol=1e-6)
    for part in ("live", "average"):
        for own, theirs in [
            ("params.layer3_1_bn2.scale", "layer3.1.bn2.weight"),
            ("batch_stats.layer4_1_bn2.var", "layer4.1.bn2.running_var"),
        ]:
            np.testing.assert_array_equal(arrays[f"{part}.{own}"], tensors[theirs])
    np.testing.assert_allclose(arrays["live.normalization.mean"], [51, 127.5, 178.5])


@pytest.mark.slow
def test_a_run_resumes_continues_and_exports_without_its_weights_file(file, tmp_path):
    copy = Path(shutil.copytree(file.parent, tmp_path / "weights"), file.name)
    fine_tune(tmp_path / "straight", copy, {"steps": 2})
    fine_tune(tmp_path / "run", copy)
    shutil.rmtree(copy.parent)
    fine_tune(tmp_path / "run", copy, {"steps": 2})
    tiny.assert_same_training(tmp_path / "run", tmp_path / "straight")
    assert fine_tune(tmp_path / "next", copy, {"init_from": tmp_path / "run"})["step"] == 1

    model = TrainedRun.open(tmp_path / "run").predictor
    assert model.input_shape == (8, 8, 1)
    write_export(model, tmp_path / "model.jax")
    exported = jax.export.deserialize(bytearray((tmp_path / "model.jax").read_bytes()))
    images = load_dataset("digits").test.inputs[:3]
    np.testing.assert_allclose(
        exported.call(images)["probabilities"], next(model.probabilities(images)), atol=1e-4
    )


@pytest.mark.slow
@pytest.mark.parametrize("method", ["supervised", "adsh_prg", "abc", "cdmad", "finessl"])
def test_every_kind_of_pass_fine_tunes_with_batch_statistics(file, tmp_path, method):
    """No pool, the usual passes, a second head, an extra pass, and a method's own parameters."""
    fields = {"method": method, "steps": 10, "finetune.statistics": "batch"}
    assert np.isfinite(fine_tune(tmp_path, file, fields)["loss"])
    fitted = tiny.final_arrays(tmp_path)["average.batch_stats.bn1.mean"]
    assert not np.allclose(fitted, load_file(file)["bn1.running_mean"])


@pytest.mark.slow
def test_a_folder_downloads_its_weights_once_and_each_failure_is_one_line(
    file, tmp_path, monkeypatch
):
    for number in range(4):
        (tmp_path / f"photos/{number % 2}").mkdir(parents=True, exist_ok=True)
        image = Image.fromarray(photos(80 + number, 100)[number % 2])
        image.save(tmp_path / f"photos/{number % 2}/{number}.png")
    monkeypatch.delenv("HF_HUB_OFFLINE")
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hub"))
    prepare = ["prepare", "--config=folder", f"--config.data.source={tmp_path}/photos"]
    with weights.hub(file.parent, DEFAULT_WEIGHTS) as address:
        monkeypatch.setenv("HF_ENDPOINT", address)
        wrong = tiny.command([*prepare, "--config.model.pretrained=timm/wrong"], code=1)
        gated = tiny.command([*prepare, "--config.model.pretrained=timm/gated"], code=1)
        on_cpu = tiny.command(prepare)
    offline = tiny.command([*prepare, "--config.model.pretrained=timm/other"], code=1)
    assert "warning" not in tiny.command([*prepare, "--accelerator"])
    assert "default_side=96, and a GPU or TPU would choose 160" in on_cpu
    assert "accept its terms at huggingface.co/timm/gated, and set HF_TOKEN" in gated
    assert wrong.startswith("error: model.pretrained timm/wrong: the Hugging Face Hub offers no")
    assert offline.startswith("error: model.pretrained timm/other: cannot download")
    assert wrong.count("\n") == offline.count("\n") == 1


@pytest.mark.parametrize("name", ["cifar10_mnar", "cifar10_lt", "mini_imagenet_prg"])
def test_the_papers_configs_start_from_scratch(name):
    assert load_config(name).model.pretrained == ""
