import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import entropy
from sklearn.neighbors import NearestNeighbors

from adsh_prg.data.sampler import EvenSampler
from adsh_prg.errors import UserError
from adsh_prg.probe import neighbors, spreading
from adsh_prg.probe.folds import Folds, assign_folds
from adsh_prg.probe.graph import Graph
from adsh_prg.probe.neighbors import nearest_others
from adsh_prg.probe.spreading import Spreading, propagate, spread_labels

TRUTH = np.arange(90) % 3
DRAWS = np.random.default_rng(0).normal(size=(93, 16)).astype(np.float32)
VECTORS = DRAWS[TRUTH] + 0.2 * DRAWS[3:]


def graph_of(vectors, **options):
    options = {"neighbors": 5, "sample_size": 1000, "whitening": 1.0} | options
    return Graph.build(vectors, np.arange(len(vectors)), 0, **options)


def test_neighbours_are_scikit_learns_across_blocks(monkeypatch):
    monkeypatch.setattr(neighbors, "_PAIRS_AT_ONCE", 50_000)
    vectors = np.random.default_rng(1).normal(size=(600, 16)).astype(np.float32)
    distances, positions = NearestNeighbors(n_neighbors=5).fit(vectors).kneighbors()
    found = nearest_others(vectors, 5)
    np.testing.assert_array_equal(found.positions, positions)
    np.testing.assert_allclose(found.distances, distances**2, rtol=1e-4)


def test_spreading_solves_the_papers_equation():
    nodes, labeled = graph_of(VECTORS).nodes(np.arange(4)), np.arange(4)
    vectors, links = nodes.vectors, np.zeros((90, 90))
    for row, vector in enumerate(vectors):
        cosines = 1 - np.square(vectors - vector).sum(1) / 2
        others = np.argsort(-cosines)[1:6]
        links[row, others] = cosines[others].clip(0) ** 3
    links += links.T
    links /= np.sqrt(np.outer(links.sum(1), links.sum(1)))
    seeds = np.zeros((90, 3))
    seeds[[0, 1, 2, 3], [0, 1, 2, 0]] = 0.5, 1, 1, 0.5
    expected = np.linalg.solve(np.eye(90) - 0.8 * links, 0.2 * seeds)
    blocks = propagate(nodes.links, labeled, TRUTH[labeled], np.ones(3), 0.8)
    np.testing.assert_allclose(np.hstack(list(blocks)), expected, atol=3e-4)


def spread_first(graph, count):
    """From one label for each of the first `count` classes."""
    labeled = np.arange(count)
    return spread_labels(graph.nodes(labeled), labeled, TRUTH[labeled], count, Spreading())


def test_weights_follow_the_entropy_across_blocks_of_classes(monkeypatch):
    graph, labeled = graph_of(VECTORS + 2 * DRAWS[:2:-1]), np.arange(3)
    (masses,) = propagate(graph.nodes(labeled).links, labeled, labeled, np.ones(3), 0.9)
    expected = np.r_[[5] * 3, (1 - entropy(masses[3:], axis=1) / np.log(3)) ** 2]
    monkeypatch.setattr(spreading, "_CLASSES_AT_ONCE", 2)
    _, labels, weights = spread_first(graph, 3)
    np.testing.assert_array_equal(labels[3:], masses[3:].argmax(1))
    np.testing.assert_allclose(weights, expected / np.bincount(labels, expected)[labels], atol=1e-6)


def test_labels_outside_a_bounded_sample_still_spread():
    graph = graph_of(VECTORS, sample_size=30)
    rows, labels, weights = spread_first(graph, 3)
    assert len(graph.sample) == 30 < len(rows) <= 33
    np.testing.assert_array_equal(labels, TRUTH[rows])
    np.testing.assert_allclose(np.bincount(labels, weights), 1)


def test_a_cluster_that_no_label_reaches_teaches_nothing():
    weights = spread_first(graph_of(VECTORS), 2).weights
    assert weights[TRUTH == 2].max() < 1e-9 < weights[TRUTH < 2].min()


def test_whitening_shrinks_what_neighbours_differ_in():
    rng = np.random.default_rng(0)
    vectors = np.repeat(rng.normal(size=(25, 16)), 6, axis=0)
    vectors[:, 0] = rng.normal(size=150)  # Members of a cluster differ only here.
    plain, whitened = (
        graph_of(np.float32(vectors), whitening=power).directions(np.arange(150))
        for power in (0, 1)
    )
    assert whitened[:, 0].std() < 0.6 * plain[:, 0].std()
    np.testing.assert_allclose(np.square(whitened).sum(1).mean(), 1, rtol=1e-4)


def test_identical_vectors_give_finite_weights_and_wide_ones_are_refused():
    graph = graph_of(np.ones((90, 16), np.float32))
    weights = spread_first(graph, 3).weights
    assert np.isfinite(weights).all()
    with pytest.raises(UserError, match="at most 8,192 features"):
        graph_of(np.ones((3, 8193), np.float32))


def test_even_draws_give_each_class_the_same_share():
    drawn = EvenSampler(np.array([0, 2, 0, 0, 0]), 4000, 0, "test")(7)
    np.testing.assert_allclose(
        np.bincount(drawn) / 4000, [1 / 8, 1 / 2, 1 / 8, 1 / 8, 1 / 8], atol=0.02
    )


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 8)), min_size=1), st.integers(2, 5))
def test_a_fold_takes_whole_groups_and_never_a_whole_class(examples, count):
    labels, groups = np.transpose(examples)
    folds = assign_folds(labels, groups, count, 0)
    assert all(len(set(folds[groups == group])) == 1 for group in groups)
    assert all(set(labels[folds != fold]) == set(labels) for fold in range(count))


def test_folds_are_even_and_leave_out_only_a_lone_label():
    folds = assign_folds(np.repeat([0, 1, 2], [10, 5, 1]), np.arange(16), 5, 0)
    assert (sorted(folds[:10]), sorted(folds[10:])) == (sorted([*range(5)] * 2), [*range(-1, 5)])


def test_the_temperature_undoes_overconfidence():
    rng = np.random.default_rng(0)
    logits = 2 * rng.normal(size=(4000, 3))
    labels = (logits + rng.gumbel(size=logits.shape)).argmax(1)
    assert Folds(np.arange(4000), labels, 3 * logits).fit_temperature() == pytest.approx(
        3, rel=0.15
    )
