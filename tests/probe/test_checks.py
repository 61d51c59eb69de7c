"""The statistics of checks, by simulation against a known truth."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import balanced_accuracy_score, confusion_matrix

from adsh_prg.probe.questions.advice import advise
from adsh_prg.probe.questions.checks import Gain, Sample
from benchmarks.trust import simulation
from benchmarks.trust.sampling import Sampler
from benchmarks.trust.simulation import Situation


def population(right, seed=0):
    """The last class is rare, and a model that is wrong says the first or the second."""
    truth = np.repeat([0, 1, 2], [3000, 1900, 100])
    is_right = np.random.default_rng(seed).random(len(truth)) < np.take(right, truth)
    return truth, np.where(is_right, truth, truth == 0)


def samples(truth, guesses, draws=1):
    everything = np.ones(len(truth), bool)
    for seed in range(300):
        sampler = Sampler(len(truth), np.random.default_rng([seed, 1]))
        for _ in range(draws):
            sampler.draw(everything, guesses, 150 // draws)
        rows, weights, is_uniform = sampler.members(everything, ~everything)
        yield rows, is_uniform, Sample(truth[rows], weights, rows, 3)


@pytest.mark.parametrize("draws", [1, 5])
def test_a_rare_class_is_topped_up_and_its_weights_undo_that(draws):
    truth, guesses = population([0.9, 0.8, 0.6])
    weighted, plain, uniform = np.zeros((3, 3, 3))
    for rows, is_uniform, sample in samples(truth, guesses, draws):
        assert np.sum(guesses[rows] == 2) >= 8
        weighted += sample.confusion(guesses[rows])
        np.add.at(plain, (truth[rows], guesses[rows]), 1)
        np.add.at(uniform, (truth[rows[is_uniform]], guesses[rows[is_uniform]]), 1)
    expected = confusion_matrix(truth, guesses, normalize="all")
    for totals in (weighted, uniform):
        np.testing.assert_allclose(totals / totals.sum(), expected, rtol=0.12)
    assert plain[2, 2] / plain[2].sum() > 0.85  # where the truth is 0.6


@pytest.mark.parametrize("right", [[0.9, 0.8, 0.6], [0.99, 0.97, 0.9], [0.6, 0.5, 0.3]])
def test_the_intervals_cover_the_score_and_the_gain(right):
    truth, before = population(np.multiply(right, 0.9))
    _, after = population(right)
    score = balanced_accuracy_score(truth, after)
    gain, covered = score - balanced_accuracy_score(truth, before), []
    for rows, _, sample in samples(truth, after):
        was_right, is_right = before[rows] == truth[rows], after[rows] == truth[rows]
        (low, high), found = sample.interval(is_right), sample.gain(was_right, is_right)
        covered.append([low <= score <= high, found.low <= gain <= found.high])
    assert (np.mean(covered, axis=0) >= 0.9).all()


@pytest.mark.parametrize(
    "situation",
    [Situation(True, True, "labelled"), Situation(batch="waiting"), Situation(skips_hard=True)],
    ids=str,
)
def test_intervals_and_promises_hold_however_the_checks_came_about(situation):
    found = simulation.judged(situation, trials=200, seed=1)
    assert min(found["interval covers"], found["precision's covers"]) >= 0.92
    assert max(found["precision broken"], found["recall broken"]) <= 0.12
    assert abs(found["recall's bias"]) < 0.03


@pytest.mark.parametrize(("share", "checks"), [(0.05, 600), (0.3, 150)])
def test_a_promised_recall_is_kept_without_flagging_most_photos(share, checks):
    found = simulation.promised_recall(share, checks, trials=200, seed=1)
    assert found["broken"] <= 0.12
    assert found["best"] < found["flagged"] < found["best"] + 0.15


@pytest.mark.parametrize("name", simulation.TEST_SETS)
def test_the_interval_covers_where_small_classes_are_weak_and_is_no_wider_for_equal_ones(name):
    counts, recalls = simulation.TEST_SETS[name]
    found = simulation.interval_on_test_set(counts, recalls, trials=400, seed=1)
    assert found["covers"] >= 0.92
    assert found["times as wide"] < 1.2 or len(set(counts)) > 1


def test_worked_scores_with_weights_a_group_and_a_missing_class():
    labels, weights = np.array([0, 0, 0, 1, 1]), np.array([1, 1, 0.5, 1, 1])
    sample, guesses = Sample(labels, weights, np.array([0, 1, 2, 3, 3]), 3), [0, 1, 0, 1, 1]
    expected = balanced_accuracy_score(labels, guesses, sample_weight=weights)
    assert sample.balanced_accuracy(labels == guesses) == pytest.approx(expected)
    np.testing.assert_allclose(sample.effective_counts, [2.5, 1, 0])
    assert sample.interval(np.ones(5, bool))[1] == 1
    assert sample.interval(np.ones(5, bool))[0] < 2 / 3


@given(st.lists(st.integers(0, 5), min_size=1, max_size=300), st.integers(1, 400))
def test_a_draw_has_its_size_and_is_mostly_uniform(guesses, count):
    everything = np.ones(len(guesses), bool)
    sampler = Sampler(len(guesses), np.random.default_rng(0))
    sampler.draw(everything, np.array(guesses), count)
    rows, weights, is_uniform = sampler.members(everything, ~everything)
    assert len(rows) == min(count, len(guesses))
    assert ((weights > 0) & (weights <= 1)).all()
    assert is_uniform.mean() >= 0.5


@pytest.mark.parametrize(
    ("recall", "remaining", "gains", "advice"),
    [
        (80, 900, {}, ("training", 200, None)),
        (80, 35, {190: Gain(0, -0.01, 0.01)}, ("training", 35, None)),
        (80, 0, {}, ("nothing", 0, None)),
        (100, 900, {}, ("nothing", 0, None)),
        (80, 900, {100: Gain(0.06, 0.01, 0.11)}, ("training", 200, 100)),
        (80, 900, {100: Gain(0.01, -0.05, 0.07)}, ("checks", 131, 100)),
        (80, 900, {50: Gain(0.02, -0.04, 0.08), 150: Gain(0, -0.05, 0.05)}, ("nothing", 0, 50)),
    ],
)
def test_what_to_label_next(recall, remaining, gains, advice):
    sample = Sample(np.repeat([0, 1], 100), np.ones(200), np.arange(200), 2)
    assert advise(200, sample, np.arange(200) % 100 < recall, remaining, gains)[:3] == advice
