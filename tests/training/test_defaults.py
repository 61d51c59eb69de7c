"""What a run does when nothing is said."""

import json

import numpy as np
import pytest
import tiny

from adsh_prg import Classifier, plugins
from adsh_prg.config import load_config
from adsh_prg.config.loading import to_fields
from adsh_prg.data.dataset import Examples, in_memory
from adsh_prg.errors import UserError
from adsh_prg.inference.trained import TrainedRun
from adsh_prg.methods import Info
from adsh_prg.methods.settings import MethodSettings
from adsh_prg.runs.folder import RunFolder
from adsh_prg.sweeps import planning
from adsh_prg.training import run
from adsh_prg.training.assembly.automatic import ACCELERATOR, by_hardware

OWN = {"model.name": "own_parts:plain", "method": "fixmatch", "steps": 2}


@pytest.fixture(scope="module")
def own_run(tmp_path_factory):
    tiny.train(folder := tmp_path_factory.mktemp("own"), OWN)
    return folder


@pytest.fixture
def nothing_trusted(own_run, monkeypatch):
    monkeypatch.setattr(plugins, "_trusted", set())


def test_a_stored_run_imports_nothing_until_it_is_trusted(own_run, nothing_trusted, tmp_path):
    images, config = np.zeros((1, 8, 8, 1), np.uint8), tiny.tiny_config({"method": "fixmatch"})
    child = tiny.tiny_config({"init_from": own_run})
    for action in (
        lambda: TrainedRun.open(own_run).predictor.logits(images),
        lambda: Classifier.load(own_run),
        lambda: run.plan(config, own_run, typed=()),
        lambda: run.plan(child, tmp_path, typed=()),
    ):
        with pytest.raises(UserError, match=r"'own_parts:plain', and importing.*--trust-code"):
            action()
    assert run.plan(tiny.tiny_config(OWN), own_run, typed=()).earlier  # The user has named it.


def test_the_flag_and_the_argument_trust_it(own_run, nothing_trusted, tmp_path, capsys):
    with pytest.raises(SystemExit):
        tiny.call(["evaluate", own_run])
    Classifier.load(own_run, trust_code=True).save(tmp_path / "model")
    plugins._trusted.clear()
    with pytest.raises(UserError, match="--trust-code"):
        Classifier.load(tmp_path / "model")
    tiny.call(["evaluate", own_run, "--trust-code", "--json"])
    assert json.loads(capsys.readouterr().out)["step"] == 2


@pytest.mark.parametrize(("network", "refits"), [(None, True), ("own_parts:plain", False)])
def test_folder_refits_wherever_it_can(tmp_path, network, refits):
    vectors = np.float32(np.random.default_rng(0).normal(size=(40, 5)))
    dataset = in_memory(Examples(vectors, np.arange(40) % 3 - 1), None, ["a", "b"])
    config = load_config("folder", {"steps": 5, "model.name": network})
    assert run.plan(config, tmp_path, dataset).record.fields["refit"] is refits


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"method": "fixmatch"}, (0.95, 1)),
        ({"method": "finessl"}, (0.7, 3)),
        ({"method": "finessl", "threshold": 0.9}, (0.9, 3)),
    ],
)
def test_a_method_brings_its_papers_threshold_and_weight(given, expected):
    fields = by_hardware(to_fields(load_config("digits_mnar", given)), ACCELERATOR, {})
    assert (fields["threshold"], fields["unlabeled_weight"]) == expected


@pytest.mark.parametrize(
    ("labels", "steps", "strength", "weight"),
    [(900, 43_000, 2, 0.2), (900, 800, 1, 1), (90, 43_000, 1, 1)],
)
def test_simpro_has_its_papers_values_only_at_their_scale(labels, steps, strength, weight):
    info = Info(2, 10_000, (labels, labels // 9), 2, 4, steps)
    method = MethodSettings.of(to_fields(tiny.tiny_config({"method": "simpro"}))).plain(info)
    _, targets = method.update(method.init(), np.zeros((4, 2), np.float32), np.arange(4), 0)
    np.testing.assert_allclose(targets.pool_offset, strength * np.log([0.9, 0.1]), rtol=1e-4)
    assert targets.labeled_weight == pytest.approx(weight)


def test_init_from_brings_its_network_and_its_size(tmp_path):
    sizes = {"model.name": "whitened", "model.depth": 1, "model.width": 2, "data.height": 6}
    tiny.train(tmp_path / "first", {**sizes, "steps": 2})
    given = {"init_from": tmp_path / "first", "steps": 2}
    for _ in range(2):
        run.train(tiny.tiny_config({**given, **tiny.TWO_STAGES}), tmp_path / "next", typed=given)
    fields = RunFolder(tmp_path / "next").read("config")
    assert (fields["model"]["name"], fields["model"]["width"]) == ("whitened", 2)
    assert (fields["run"]["input_shape"], fields["pretrain"]["steps"]) == ([6, 6, 1], 0)
    typed = tiny.tiny_config({"init_from": tmp_path / "first"})
    runs = planning.plan(typed, None, "0", ["data.height=0,4"])
    assert [(x.model.name, x.data.height) for _, x in runs] == [("whitened", 0), ("whitened", 4)]
