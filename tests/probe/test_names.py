import numpy as np
import pytest

from adsh_prg.probe.graph import Graph
from adsh_prg.probe.model import fit_probe
from adsh_prg.probe.names import NameScores, judge_names
from adsh_prg.probe.spreading import Spreading

TRUTH = np.arange(200) % 4
CENTRES = np.random.default_rng(0).normal(size=(4, 32))
VECTORS = np.float32(CENTRES[TRUTH] + np.random.default_rng(1).normal(size=(200, 32)))
GRAPH = Graph.build(VECTORS, np.arange(200), 0)


def logits_from(labeled, texts, alpha=0.9):
    names = None if texts is None else NameScores.of(2 * texts, slice(0, 32), 32)
    rows, spreading = np.array(labeled, int), Spreading(alpha, rare_classes=True)
    return fit_probe(GRAPH, rows, TRUTH[rows], 4, spreading, names=names).logits(VECTORS)


@pytest.mark.parametrize("alpha", [0, 0.9])
@pytest.mark.parametrize("labeled", [[], [0, 4, 1]])
def test_a_class_is_learnt_from_its_name_alone(labeled, alpha):
    assert np.mean(logits_from(labeled, CENTRES, alpha).argmax(1) == TRUTH) > 0.97


def test_names_that_the_labels_refute_change_nothing():
    np.testing.assert_array_equal(*(logits_from(range(8), x) for x in (CENTRES[::-1], None)))


def test_the_trust_is_the_squared_accuracy_above_chance():
    labels, guesses = np.array([0, 0, 0, 1, 1, 2, 2]), [0, 0, 0, 1, 2, 1, 1]
    verdict = judge_names(np.eye(4)[guesses], labels)
    # The recalls are 1, 1/2 and 0, and the fourth class has the weight 4/11: the mean is 41/74.
    assert verdict == (pytest.approx((15 / 37) ** 2), 0.5, {2: 1})


def test_names_at_chance_get_no_trust_from_classes_without_labels():
    guesses = np.arange(1000) // 5 % 10
    assert judge_names(np.eye(10)[guesses], np.arange(1000) % 5).trust == 0
