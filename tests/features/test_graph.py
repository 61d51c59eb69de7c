import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.neighbors import NearestNeighbors

from adsh_prg.data.sampler import WeightedSampler
from adsh_prg.data.splits.holdout import assign_folds
from adsh_prg.errors import UserError
from adsh_prg.features.graph import Graph
from adsh_prg.features.neighbors import nearest
from adsh_prg.features.spreading import spread_labels
from adsh_prg.training.folds import Folds

TRUTH = np.arange(90) % 3
DRAWS = np.random.default_rng(0).normal(size=(93, 16)).astype(np.float32)
VECTORS = DRAWS[TRUTH] + 0.2 * DRAWS[3:]


def graph_of(vectors, labeled=(0, 1, 2), **options):
    options = {"neighbors": 5, "sample_size": 1000, "whitening": 1.0} | options
    return Graph.build(vectors, np.arange(len(vectors)), np.array(labeled), 0, **options)


def test_neighbours_are_scikit_learns_across_blocks():
    vectors = np.random.default_rng(1).normal(size=(600, 16)).astype(np.float32)
    distances, positions = NearestNeighbors(n_neighbors=5).fit(vectors).kneighbors()
    found = nearest(vectors, vectors, 5, np.arange(600))
    np.testing.assert_array_equal(found.positions, positions)
    np.testing.assert_allclose(found.distances, distances**2, rtol=1e-4)


def test_spreading_solves_the_papers_equation():
    graph, labels = graph_of(VECTORS), np.where(np.arange(90) < 4, TRUTH, -1)
    vectors, links = graph.directions(graph.rows), np.zeros((90, 90))
    for row, vector in enumerate(vectors):
        cosines = 1 - np.square(vectors - vector).sum(1) / 2
        others = np.argsort(-cosines)[1:6]
        links[row, others] = cosines[others].clip(0) ** 3
    links += links.T
    links /= np.sqrt(np.outer(links.sum(1), links.sum(1)))
    seeds = np.zeros((90, 3))
    seeds[[0, 1, 2, 3], [0, 1, 2, 0]] = 0.5, 1, 1, 0.5
    expected = np.linalg.solve(np.eye(90) - 0.8 * links, 0.2 * seeds)
    np.testing.assert_allclose(graph.spread(labels, 3, 0.8), expected, atol=2e-4)


def test_labels_outside_a_bounded_sample_still_spread():
    graph = graph_of(VECTORS, sample_size=30)
    assert len(graph.sample) == 30 < len(graph.rows) <= 33
    given = np.where(graph.rows < 3, TRUTH[graph.rows], -1)
    rows, labels, weights = spread_labels(graph, given, 3, 0.9, 5)
    np.testing.assert_array_equal(labels, TRUTH[rows])
    np.testing.assert_allclose(np.bincount(labels, weights), 1)


def test_a_cluster_that_no_label_reaches_teaches_nothing():
    given = np.where(np.arange(90) < 2, TRUTH, -1)
    weights = spread_labels(graph_of(VECTORS), given, 2, 0.9, 5).weights
    assert weights[TRUTH == 2].max() < 1e-9 < weights[TRUTH < 2].min()


def test_whitening_shrinks_what_neighbours_differ_in():
    rng = np.random.default_rng(0)
    vectors = np.repeat(rng.normal(size=(15, 16)), 6, axis=0)
    vectors[:, 0] = rng.normal(size=90)  # Members of a cluster differ only here.
    plain, whitened = (
        graph_of(np.float32(vectors), whitening=power).directions(np.arange(90)) for power in (0, 1)
    )
    assert whitened[:, 0].std() < 0.6 * plain[:, 0].std()
    np.testing.assert_allclose(np.square(whitened).sum(1).mean(), 1, rtol=1e-4)


def test_identical_vectors_give_finite_weights_and_wide_ones_are_refused():
    graph = graph_of(np.ones((90, 16), np.float32))
    weights = spread_labels(graph, np.where(np.arange(90) < 3, TRUTH, -1), 3, 0.9, 5).weights
    assert np.isfinite(weights).all()
    with pytest.raises(UserError, match="at most 8,192 features"):
        graph_of(np.ones((3, 8193), np.float32))


def test_draws_follow_their_weights():
    drawn = WeightedSampler(np.array([0, 3, 0, 1, 0]), 4000, 0, "test")(7)
    np.testing.assert_allclose(np.bincount(drawn) / 4000, [0, 0.75, 0, 0.25], atol=0.02)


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
    assert Folds(np.arange(4000), labels, 3 * logits).temperature == pytest.approx(3, rel=0.15)
