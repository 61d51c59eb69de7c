"""Whole runs with adapters, on tiny random weights and photos that their colour tells apart."""

import shutil

import numpy as np
import onnxruntime
import pytest
import tiny
import weights
from PIL import Image
from sklearn.metrics.pairwise import cosine_similarity

from adsh_prg import Classifier, Project
from adsh_prg.config import load_config
from adsh_prg.config.checks import check_config
from adsh_prg.config.loading import to_fields
from adsh_prg.core import frozen, network
from adsh_prg.errors import UserError
from adsh_prg.features.texts import TEMPLATES
from adsh_prg.inference.export import write_export
from adsh_prg.inference.predictor import Predictor
from adsh_prg.methods import make
from adsh_prg.models.weights import hub
from adsh_prg.models.weights.pretrained import Pretrained
from adsh_prg.runs.saved import SavedRun
from adsh_prg.sweeps import planning
from adsh_prg.training import run
from adsh_prg.training.assembly import automatic, start

COLOURS = {"blue": (20, 20, 220), "green": (20, 220, 20), "red": (220, 20, 20)}
TRUTH = np.repeat(range(3), 12)
NOISE = np.random.default_rng(0).integers(-20, 20, (36, 28, 28, 3))
PIXELS = (np.array(list(COLOURS.values()))[TRUTH, None, None] + NOISE).astype(np.uint8)
LABELED = [0, 1, 2, 12, 13, 24]


@pytest.fixture(scope="module")
def fields(tmp_path_factory):
    root = tmp_path_factory.mktemp("adapters")
    (root / "photos").mkdir()
    for number, pixels in enumerate(PIXELS):
        Image.fromarray(pixels).save(root / f"photos/{number:02}.png")
    rows = [f"{number:02}.png,{list(COLOURS)[TRUTH[number]]}" for number in LABELED]
    (root / "labels.csv").write_text("\n".join(["path,label", *rows]))
    return {
        "data.source": str(root / "photos"),
        "data.labels": str(root / "labels.csv"),
        "model.pretrained": str(weights.write_dinov2(root / "dino", depth=2)),
        **{"finetune.input_size": 28, "finetune.blocks": 1, "augment.num_operations": 0},
        **{"steps": 6, "checkpoint_every": 3, "batch_size": 4, "report": False},
    }


def first_state(fields, workdir, **further):
    config = load_config("adapters", fields | further)
    experiment = run.plan(config, workdir).experiment
    state = start.first(experiment).state
    variables = frozen.completed(state.live, state.frozen)
    scaled = network.scaled(variables, PIXELS)
    return state, network.apply(experiment.learner.module, variables, scaled)


@pytest.mark.slow
def test_a_run_saves_only_what_trains_and_resumes_predicts_and_exports(fields, tmp_path):
    own_weights = shutil.copytree(fields["model.pretrained"], tmp_path / "dino")
    fields = fields | {"method": "finessl", "model.pretrained": str(own_weights)}
    run.train(load_config("adapters", fields), tmp_path / "whole")
    arrays = tiny.final_arrays(tmp_path / "whole")
    assert arrays["live.params.block01.adapter_value.up.kernel"].any()
    assert not [name for name in arrays if "qkv" in name or "block00" in name]

    shutil.copytree(tmp_path / "whole", tmp_path / "resumed")
    shutil.rmtree(tmp_path / "resumed/checkpoints/6")
    (tmp_path / "resumed/summary.json").unlink()
    moved = {"finetune.weights": str(own_weights.rename(tmp_path / "moved"))}
    run.train(load_config("adapters", fields | moved), tmp_path / "resumed")
    tiny.assert_identical(tiny.final_arrays(tmp_path / "resumed"), arrays)

    predictor = Predictor.of(SavedRun.open(tmp_path / "whole", moved))
    probs = np.concatenate(list(predictor.probabilities(PIXELS)))
    assert probs.argmax(1).tolist() == TRUTH.tolist()
    write_export(predictor, tmp_path / "model.onnx")
    exported = onnxruntime.InferenceSession(tmp_path / "model.onnx").run(None, {"inputs": PIXELS})
    np.testing.assert_allclose(exported[0], probs, atol=1e-5)

    (tmp_path / "moved").rename(own_weights)
    Classifier.load(tmp_path / "whole").save(tmp_path / "saved")
    own_weights.rename(tmp_path / "moved")
    loaded = Classifier.load(tmp_path / "saved")
    np.testing.assert_allclose(loaded.predict_proba(PIXELS), probs, atol=1e-6)
    assert "finetune.weights" not in loaded.overrides

    with pytest.raises(UserError, match=r"finetune\.weights .*dino"):
        Predictor.of(SavedRun.open(tmp_path / "whole")).program()
    other = {"finetune.weights": str(weights.write_dinov2(tmp_path / "other", depth=2, seed=1))}
    with pytest.raises(UserError, match="does not hold the weights"):
        Predictor.of(SavedRun.open(tmp_path / "whole", other)).program()
    with pytest.raises(UserError, match="frozen weights have changed"):
        run.train(load_config("adapters", fields | other), tmp_path / "whole")

    with pytest.raises(UserError, match="says where an earlier run's have moved"):
        run.train(load_config("adapters", fields), tmp_path / "whole")

    elsewhere = {
        "model.pretrained": moved["finetune.weights"],
        "init_from": str(tmp_path / "whole"),
    }
    state, _ = first_state(fields | elsewhere, tmp_path / "next")
    np.testing.assert_array_equal(
        state.live["params"]["block01"]["adapter_value"]["up"]["kernel"],
        arrays["average.params.block01.adapter_value.up.kernel"],
    )


def test_a_second_head_starts_as_well_informed_as_the_first(fields, tmp_path):
    _, outputs = first_state(fields, tmp_path, method="abc")
    assert outputs.second_logits.argmax(1).tolist() == TRUTH.tolist()


def test_without_a_pool_the_head_starts_from_the_class_means(fields, tmp_path):
    _, outputs = first_state(fields, tmp_path, method="supervised")
    features = outputs.features / np.linalg.norm(outputs.features, axis=1, keepdims=True)
    means = [features[np.array(rows)].mean(0) for rows in ([0, 1, 2], [12, 13], [24])]
    expected = cosine_similarity(features, np.stack(means)) / 0.07
    np.testing.assert_allclose(outputs.logits, expected, atol=1e-3)


def test_the_head_starts_from_the_class_names_or_their_descriptions(fields, tmp_path):
    siglip = str(weights.write_siglip(tmp_path / "siglip"))
    names = {"data.classes": "blue,green,red", "data.descriptions": "red,green,blue"}
    names |= {"model.pretrained": siglip, "finetune.head_start": "names"}
    _, outputs = first_state(fields | names | {"finetune.adapter": "adaptformer"}, tmp_path)
    texts = [template.format(name) for name in ("red", "green", "blue") for template in TEMPLATES]
    vectors = Pretrained.find(siglip).text_encoder()(texts)
    cosines = cosine_similarity(outputs.features, vectors.reshape(3, len(TEMPLATES), -1).mean(1))
    np.testing.assert_allclose(outputs.logits, np.linalg.norm(vectors[0]) * cosines, atol=1e-3)


def test_the_head_starts_from_what_a_run_of_fit_has_learnt(fields, tmp_path):
    """That run has other labels, so only it can have swapped the two classes."""
    encoder, size = fields["model.pretrained"], {"data.height": 28}
    project = Project(tmp_path / "fit", fields["data.source"], encoder=encoder, overrides=size)
    project.label({"03.png": "green", "14.png": "blue", "25.png": "red"})
    project.fit()
    linear = {"model.head": "linear", "init_from": str(tmp_path / "fit")}
    _, outputs = first_state(fields | linear, tmp_path / "run")
    unlabeled = np.setdiff1d(range(36), LABELED)
    assert (
        np.mean(outputs.logits.argmax(1)[unlabeled] == np.array([1, 0, 2])[TRUTH[unlabeled]]) > 0.9
    )


def test_a_run_scores_on_no_photo_that_its_fit_has_learnt_from(fields, tmp_path, caplog):
    encoder, size = fields["model.pretrained"], {"data.height": 28}
    project = Project(tmp_path / "fit", fields["data.source"], encoder=encoder, overrides=size)
    project.label({f"{number:02}.png": list(COLOURS)[TRUTH[number]] for number in range(36)})
    project.fit()
    for number, truth in enumerate(TRUTH):
        (folder := tmp_path / "sorted/train" / list(COLOURS)[truth]).mkdir(0o777, True, True)
        shutil.copy(f"{fields['data.source']}/{number:02}.png", folder)
    elsewhere = {"data.source": str(tmp_path / "sorted"), "data.labels": ()}
    config = load_config("adapters", fields | elsewhere | {"init_from": str(tmp_path / "fit")})

    def planned():
        return run.plan(config, tmp_path / "run").experiment

    assert not len(planned().split.validation)
    assert "learnt from 36 of these labels, so none is held out" in caplog.text
    (tmp_path / "sorted/test/red").mkdir(parents=True)
    (tmp_path / "sorted/train/red/35.png").rename(tmp_path / "sorted/test/red/35.png")
    with pytest.raises(UserError, match=r"trained on test example .*35\.png"):
        planned()


def test_after_fit_a_folder_gets_its_usual_weights(fields):
    config = load_config("folder", {"data.source": fields["data.source"]})
    of_fit = {"encoder.name": "facebook/dinov2-small"}
    assert automatic._default_weights(to_fields(config), of_fit) == "timm/resnet18.a1_in1k"


def test_a_sweep_compares_runs_with_and_without_an_adapter(fields):
    config = load_config(
        "adapters", {name: fields[name] for name in fields if "blocks" not in name}
    )
    runs = planning.plan(config, "fixmatch", "0", ["finetune.adapter=,lora"])
    assert [planned.finetune.adapter for _, planned in runs] == ["", "lora"]


def test_what_would_be_passed_over_is_refused(fields, tmp_path):
    def plan(given, factory=None):
        config = load_config("adapters", fields | given)
        run.plan(config, tmp_path / "run", factory=factory)

    def reads_bias(info):
        method = make("fixmatch", info)
        return method._replace(init_parameters=lambda key, *, head: {"own": head["bias"]})

    with pytest.raises(UserError, match=r"init_parameters failed .*bias"):
        plan({}, reads_bias)
    other = str(weights.write_dinov2(tmp_path / "other", depth=2, seed=1))
    with pytest.raises(UserError, match=r"other weights than model\.pretrained"):
        plan({"finetune.weights": other})
    plain = {"finetune.adapter": "", "finetune.blocks": None, "model.pretrained": ""}
    with pytest.raises(UserError, match=r"head_start=means needs model\.pretrained"):
        plan(plain | {"finetune.head_start": "means"})
    siglip = str(weights.write_siglip(tmp_path / "siglip"))
    names = {"finetune.head_start": "names", "model.pretrained": siglip, "finetune.input_size": 32}
    with pytest.raises(UserError, match="has 'pink', and a network needs a label"):
        plan(names | {"data.classes": "blue,green,red,pink"})


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"model.pretrained": "timm/resnet18.a1_in1k"}, "resnet18.a1_in1k is a resnet"),
        ({"model.name": "convnet"}, "needs a pretrained transformer .* model.name is convnet"),
        ({"model.pretrained": ""}, "set model.pretrained"),
        ({"encoder.name": "facebook/dinov2-small"}, "does not go with encoder.name"),
        ({"finetune.adapter": "vpt"}, "must be lora, adaptformer or empty"),
        ({"finetune.adapter": "", "finetune.rank": 4}, "rank has no effect without"),
        ({"finetune.rank": 0}, "finetune.rank must be from 1"),
        ({"finetune.rank": 385}, "finetune.rank must be from 1 to 384"),
        ({"finetune.blocks": 0}, "finetune.blocks must be from 1"),
        ({"finetune.blocks": 13}, "finetune.blocks must be from 1 to 12"),
        ({"finetune.head_start": "names"}, "needs a model.pretrained that reads text"),
    ],
)
def test_what_cannot_work_is_refused_before_any_download(given, message, monkeypatch):
    monkeypatch.setattr(hub, "locate", lambda *names: pytest.fail(f"it asked for {names}"))
    with pytest.raises(UserError, match=message):
        check_config(load_config("cifar100_lt_adapters", given))
