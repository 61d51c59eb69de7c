import numpy as np
import pytest
from scipy.special import softmax

from adsh_prg.probe.questions.count import estimate_counts
from adsh_prg.probe.questions.suggest import rank, shortlists, uncovered


def picks(probs, counts, transitions=((0,) * 3,) * 3, count=1):
    one_by_one = np.array(probs)[:, None]
    return rank(shortlists(one_by_one, np.array(transitions), count), np.array(counts))


def test_suggestions_weigh_doubt_rarity_and_confusion():
    assert picks([[0.9, 0.1, 0], [0.6, 0.4, 0]], [5, 5, 5]) == [1]
    pairs = [[0.6, 0.4, 0], [0.6, 0, 0.4]]
    assert picks(pairs, [5, 5, 2]) == [1]
    assert picks(pairs, [5, 5, 5], [[0, 0, 0], [0, 0, 0], [9, 0, 0]]) == [1]
    assert picks([pairs[0], *pairs], [9, 5, 5], count=9) == [0, 2, 1]


def test_a_class_that_is_never_predicted_still_gets_suggestions():
    assert picks([[0.5, 0.5, 0], [0.98, 0.019, 0.001]], [5, 5, 1]) == [1]


def test_a_confident_cluster_unlike_every_label_is_suggested_before_an_outlier():
    known, cluster, outlier = [0.98, 0.019, 0.001], [0.98, 0.001, 0.019], [0.98, 0.0005, 0.0195]
    sample = np.array([known] * 5 + [[0.3, 0.4, 0.3]] + [cluster] * 4 + [outlier])
    assert uncovered(sample, [np.array([known])], 2) == [6, 5]


def test_shortlists_from_batches_are_those_of_the_whole():
    probs = np.random.default_rng(0).dirichlet(np.ones(7), 500)
    lists = shortlists(np.array_split(probs, 40), None, 5)
    np.testing.assert_array_equal(lists.examples, np.argsort(-probs * (1 - probs), axis=0)[:5])


def calibrated(counts, distance):
    """The exact probabilities, under an even prior, of normal classes at the axes' ends."""
    truth = np.repeat(np.arange(len(counts)), counts)
    noise = np.random.default_rng(0).normal(size=(len(truth), len(counts)))
    return softmax(distance * (distance * np.eye(len(counts))[truth] + noise), axis=1)


@pytest.mark.parametrize("labels", [2, 500])
def test_a_calibrated_models_count_is_right_where_its_predictions_are_not(labels):
    probabilities = calibrated([38_000, 2000], 2**0.5)
    assert (probabilities.argmax(1) == 1).sum() > 7000
    estimate, low, high = estimate_counts(np.array_split(probabilities, 3), np.full(2, labels))
    assert estimate == pytest.approx([38_000, 2000], abs=150)
    assert low[1] < 2000 < high[1]


def test_fewer_labels_widen_the_interval():
    probabilities = calibrated([1900, 100], 2**0.5)
    few, many = (estimate_counts([probabilities], np.full(2, labels)) for labels in (2, 500))
    assert few.high[1] - few.low[1] > 1.3 * (many.high[1] - many.low[1])


def test_an_exact_count_of_many_classes_varies_only_as_a_sample_does():
    counts = estimate_counts([calibrated([500] * 99 + [0], 8)], np.full(100, 20)).whole()
    assert counts.estimate.tolist() == [500] * 99 + [0]
    # 95% of a Poisson count of 500 lie within 1.96 √500 = 44 of it.
    assert np.median(counts.high - counts.low) == pytest.approx(2 * 44, rel=0.15)


def test_keeping_only_the_likeliest_classes_changes_the_counts_little():
    probabilities = calibrated([400] * 10 + [40] * 20, 2.5)
    shares = np.full(30, 1 / 30)
    for _ in range(200):  # Saerens et al.'s EM on the whole matrix
        posterior = probabilities * shares
        shares = (posterior / posterior.sum(1, keepdims=True)).mean(0)
    estimate = estimate_counts([probabilities], np.full(30, 1000)).estimate
    np.testing.assert_allclose(estimate, 4800 * shares, atol=3)
