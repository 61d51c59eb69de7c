import jax
import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from adsh_prg.models.backbones import Linear
from adsh_prg.probe import head
from adsh_prg.probe.folds import cross_validate
from adsh_prg.probe.graph import Graph
from adsh_prg.probe.model import fit_probe
from adsh_prg.probe.spreading import Spreading

AS_FIT = Spreading(rare_classes=True)


def test_the_head_is_scikit_learns_logistic_regression(monkeypatch):
    monkeypatch.setattr(head, "_EXAMPLES_AT_ONCE", 50)
    rng, labels = np.random.default_rng(0), np.arange(300) % 4
    vectors = np.float32(rng.normal(size=(4, 10))[labels] / 2 + rng.normal(size=(300, 10)))
    weights, decay = rng.random(300), 0.01
    theirs = LogisticRegression(tol=1e-8).fit(vectors, labels, weights / weights.sum() / decay)
    logits = head.fit_head(vectors, labels, weights, 4, decay).logits(vectors)
    np.testing.assert_allclose(head.softmax(logits), theirs.predict_proba(vectors), atol=3e-3)


def clusters(truth, features, distance):
    rng = np.random.default_rng(0)
    centres = distance * rng.normal(size=(truth.max() + 1, features))
    return np.float32(centres[truth] + rng.normal(size=(len(truth), features)))


@pytest.mark.parametrize(("features", "distance"), [(16, 3), (384, 0.6)])
@pytest.mark.parametrize("size", [10, 15, 30, 100, 300, 1000])
def test_the_score_is_the_truth_at_every_size(size, features, distance):
    truth = np.arange(size + 300) % 3
    vectors, labeled = clusters(truth, features, distance), np.arange(min(size, 12))
    graph = Graph.build(vectors, np.arange(size), 0)

    def fit_and_predict(kept, others):
        return fit_probe(graph, kept, truth[kept], 3, AS_FIT).logits(vectors[others])

    folds = cross_validate(labeled, truth[labeled], labeled, 5, 0, fit_and_predict)
    assert folds.confusion.trace() == len(labeled)
    new = np.arange(size, size + 300)
    assert np.mean(fit_and_predict(labeled, new).argmax(1) == truth[new]) > 0.98


def test_a_class_of_five_does_not_flood_its_neighbours():
    truth = np.r_[np.arange(60) % 3, [3] * 5, np.arange(2000) % 3]
    vectors, labeled = clusters(truth, 32, 2), np.arange(62)
    graph = Graph.build(vectors, np.arange(len(truth)), 0)
    careful, equal = (
        fit_probe(graph, labeled, truth[labeled], 4, spreading).logits(vectors).argmax(1)
        for spreading in (AS_FIT, Spreading())
    )
    np.testing.assert_array_equal(careful, truth)
    assert np.sum(equal == 3) > 25


def test_a_probe_is_the_network_linear():
    truth = np.arange(60) % 3
    vectors = clusters(truth, 8, 1)
    probe = fit_probe(Graph.build(vectors, np.arange(60), 0), np.arange(6), truth[:6], 3, AS_FIT)
    variables = {"params": {"head": probe.head._asdict()}}
    logits, _ = jax.jit(lambda x: Linear(3).apply(variables, probe.scaling(x), False))(vectors)
    np.testing.assert_allclose(probe.logits(vectors), logits, atol=1e-4)
