import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from adsh_prg.config import load_config
from adsh_prg.data.dataset import Examples, in_memory
from adsh_prg.data.splits.holdout import hold_out
from adsh_prg.probe.scores import balanced_interval
from adsh_prg.training.assembly.resolution import resolve


def test_only_classes_that_can_spare_labels_give_some():
    labels = np.repeat([0, 1, 2, 3, -1], [50, 5, 4, 1, 20])
    assert np.bincount(labels[hold_out(labels, 0.2, 0)], minlength=4).tolist() == [10, 1, 0, 0]


@given(st.integers(0, 1000), st.integers(2, 60))
def test_groups_stay_whole_and_every_class_keeps_half(seed, group_count):
    rng = np.random.default_rng(seed)
    labels = rng.choice([-1, 0, 1, 2], 120, p=[0.3, 0.5, 0.17, 0.03])
    groups = rng.integers(group_count, size=120)
    held = np.isin(np.arange(120), hold_out(labels, 0.2, seed, groups))
    assert not set(groups[held]) & set(groups[~held])
    assert all(np.sum(held & (labels == k)) <= np.sum(labels == k) / 2 for k in range(3))
    assert held.any() or group_count < 5


def test_a_later_run_keeps_the_held_out_set_and_adds_only_unseen_labels():
    labels = np.repeat([0, 1, 2], [20, 6, 10])
    held = hold_out(labels, 0.2, 0, earlier=[3], barred=[0, 1, 20, 21, 22, 23, 24])
    assert held[:2].tolist() == [3, 25]
    assert labels[held].tolist() == [0, 1, 2, 2]


def test_copies_in_an_array_are_held_out_together():
    rows = np.tile(np.arange(20), 3)
    dataset = in_memory(Examples(rows[:, None].astype(np.float32), rows % 2), None, "ab")
    split = resolve(load_config("folder", {"steps": 1}), dataset=dataset).split
    assert len(split.validation) == 12
    assert not set(rows[split.validation]) & set(rows[split.labeled])


def test_with_equal_classes_the_interval_is_wilsons():
    expected = binomtest(17, 20).proportion_ci(method="wilson")
    assert balanced_interval(np.array([0.8, 0.9, 0]), np.array([10, 10, 0])) == pytest.approx(
        list(expected), abs=0.005
    )


def test_the_interval_covers_the_truth_for_skewed_classes():
    counts, recalls = np.array([24, 12, 6, 3, 1, 1]), np.array([0.95, 0.9, 0.7, 0.6, 0.5, 0.3])
    measured = np.random.default_rng(0).binomial(counts, recalls, (500, 6)) / counts
    bounds = np.array([balanced_interval(value, counts) for value in measured])
    assert np.mean((bounds[:, 0] <= recalls.mean()) & (recalls.mean() <= bounds[:, 1])) >= 0.95
