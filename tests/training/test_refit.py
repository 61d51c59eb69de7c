"""The head that a run fits at its end, on labels that spread over its own features."""

import jax
import numpy as np
import onnxruntime
import pytest
import tiny
from scipy.special import softmax
from sklearn.metrics import balanced_accuracy_score

from adsh_prg.core import network
from adsh_prg.data.dataset import Examples, in_memory
from adsh_prg.data.sources import load_dataset
from adsh_prg.errors import UserError
from adsh_prg.inference.onnx_graph import to_onnx
from adsh_prg.inference.trained import TrainedRun
from adsh_prg.probe.model import fit_plain_head
from adsh_prg.runs.checkpoints import variables_of
from adsh_prg.training import refit

CONSTANT = {"optimizer.schedule": "constant"}
REFIT = {**CONSTANT, "refit": True}


def clusters(label_counts, size=60):
    rng, truth = np.random.default_rng(0), np.repeat(range(len(label_counts)), size)
    features = 7 + rng.normal(size=(len(label_counts), 24))[truth]
    features += 0.4 * rng.normal(size=features.shape)
    features[:, 0] = 0  # a dead unit
    is_given = np.arange(len(truth)) % size < np.take(label_counts, truth)
    return np.float32(features), np.where(is_given, truth, -1), truth


@pytest.mark.parametrize("label_counts", [(30, 1), (30, 4, 1)])
def test_one_label_wins_its_whole_cluster(label_counts):
    features, labels, truth = clusters(label_counts)
    head = fit_plain_head(features, labels, 0)
    shares = softmax(features @ head.kernel + head.bias, 1)
    assert shares.argmax(1).tolist() == truth.tolist()
    np.testing.assert_allclose(shares.mean(0), 1 / len(label_counts), atol=0.01)


def test_a_class_without_a_label_is_refused_before_training(tmp_path):
    features, labels, _ = clusters((3, 0, 3))
    dataset = in_memory(Examples(features, labels), None, ["a", "b", "c"])
    fields = {**REFIT, "model.name": "mlp", "split.protocol": "given", "split.pool_shape": "all"}
    with pytest.raises(UserError, match="'b' has none"):
        tiny.train(tmp_path, fields, dataset)


@pytest.fixture(scope="module")
def refitted(tmp_path_factory):
    workdir = tmp_path_factory.mktemp("refitted")
    tiny.train(workdir, REFIT)
    return workdir


def test_the_score_the_predictor_and_onnx_take_the_mean_of_both_heads(refitted):
    run, test = TrainedRun.open(refitted), load_dataset("digits").test
    variables, module = (
        variables_of(run.predictor.arrays),
        run.record.architecture.module(10, "float32"),
    )
    own, _, features, _ = jax.jit(
        lambda inputs: network.apply(module, variables, network.scaled(variables, inputs))
    )(test.inputs[:])
    head = variables["refit"]
    expected = softmax((own + features @ head["kernel"] + head["bias"]) / 2, 1)

    found = np.concatenate(list(run.predictor.probabilities(test.inputs)))
    np.testing.assert_allclose(found, expected, atol=1e-4)
    model = to_onnx(*run.predictor.whole_program(), {}).SerializeToString()
    (exported,) = onnxruntime.InferenceSession(model).run(None, {"inputs": test.inputs[:]})
    np.testing.assert_allclose(exported, expected, atol=1e-4)

    score = run.folder.require("summary")["balanced_accuracy"]
    assert score == pytest.approx(balanced_accuracy_score(test.labels, found.argmax(1)))
    assert score > balanced_accuracy_score(test.labels, own.argmax(1)) + 0.1


def head_of(workdir):
    return TrainedRun.open(workdir).refit()


@pytest.mark.slow
def test_a_failed_refit_costs_no_step_and_is_not_passed_over(refitted, tmp_path, monkeypatch):
    def failing(*arguments):
        raise MemoryError

    tiny.train(tmp_path, {**REFIT, "steps": 10})
    monkeypatch.setattr(refit, "fit_plain_head", failing)
    with pytest.raises(MemoryError):
        tiny.train(tmp_path, REFIT)
    monkeypatch.undo()
    tiny.assert_same_training(tmp_path, refitted)
    with pytest.raises(UserError, match="lacks its refit; repeat its train command"):
        head_of(tmp_path)
    tiny.train(tmp_path, REFIT)
    tiny.assert_identical(head_of(tmp_path), head_of(refitted))


@pytest.mark.slow
def test_a_finished_run_gains_loses_and_recovers_it_without_training(refitted, tmp_path):
    plain = tiny.train(tmp_path, CONSTANT)["confusion_matrix"]
    for _ in range(2):
        tiny.train(tmp_path, REFIT)
        tiny.assert_same_run(tmp_path, refitted)
        tiny.assert_identical(head_of(tmp_path), head_of(refitted))
        (tmp_path / "refit.npz").write_bytes(b"")
    tiny.train(tmp_path, REFIT)
    assert tiny.train(tmp_path, CONSTANT)["confusion_matrix"] == plain
    assert TrainedRun.open(tmp_path).evaluate().to_json()["confusion_matrix"] == plain


@pytest.mark.slow
def test_it_never_reads_the_pools_true_labels(refitted):
    run = TrainedRun.open(refitted)
    dataset, split = run.data()
    rows = np.union1d(split.labeled, split.pool)
    given = np.where(np.isin(rows, split.labeled), dataset.train.labels[rows], -1)
    variables, module = (
        variables_of(run.predictor.arrays),
        run.record.architecture.module(10, "float32"),
    )
    scaled = network.scaled(variables, dataset.train.inputs[rows])
    features = np.asarray(network.apply(module, variables, scaled).features)
    expected, found = fit_plain_head(features, given, 0)._asdict(), variables["refit"]
    probabilities = (softmax(features @ x["kernel"] + x["bias"], 1) for x in (found, expected))
    np.testing.assert_allclose(*probabilities, atol=0.05)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"model.name": "own_parts:plain"}, r"refit needs .* \(logits, features\)"),
        pytest.param({"method": "own_methods:nan_from"}, "non-finite", marks=pytest.mark.slow),
    ],
)
def test_what_cannot_be_refitted_gets_a_message(tmp_path, fields, message):
    with pytest.raises(UserError, match=message):
        tiny.train(tmp_path, {**REFIT, "log_every": 20, **fields})
