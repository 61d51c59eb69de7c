import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from adsh_prg.data.sampler import Sampler
from adsh_prg.data.splits import counts
from adsh_prg.data.splits.protocols import SplitSettings, make_split
from adsh_prg.errors import UserError

LABELS = np.tile(np.arange(10), 5000)
NAMES = [f"c{label}" for label in range(10)]
LONG_TAIL = {"protocol": "long_tail", "head_labels": 1500, "gamma": 100, "labeled_in_pool": False}


def per_class(rows):
    return np.bincount(LABELS[rows], minlength=10).tolist()


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"protocol": "balanced", "per_class": 4}, "4 4 4 4 4 4 4 4 4 4"),
        ({"protocol": "cadr", "gamma": 20}, "20 15 11 8 6 4 3 2 2 1"),
        ({"protocol": "cadr", "gamma": 50}, "50 33 21 14 9 6 4 3 2 1"),
        ({"protocol": "cadr", "gamma": 100}, "100 60 36 22 13 8 5 3 2 1"),
        ({"protocol": "cadr", "gamma": 512}, "512 256 128 64 32 16 8 4 2 1"),
        ({"protocol": "budget", "budget": 40, "head_labels": 10}, "10 8 6 5 3 3 2 1 1 1"),
        ({"protocol": "budget", "budget": 40, "head_labels": 20}, "20 9 4 1 1 1 1 1 1 1"),
        ({"protocol": "budget", "budget": 100, "head_labels": 40}, "40 24 14 9 5 3 2 1 1 1"),
        ({"protocol": "budget", "budget": 250, "head_labels": 100}, "100 60 37 22 13 8 5 3 1 1"),
        ({"protocol": "budget", "budget": 250, "head_labels": 200}, "200 42 1 1 1 1 1 1 1 1"),
        (LONG_TAIL, "1500 899 539 323 193 116 69 41 25 15"),
    ],
)
def test_label_counts(fields, expected):
    split = make_split(LABELS, NAMES, SplitSettings(**fields))
    assert per_class(split.labeled) == [int(count) for count in expected.split()]


@pytest.mark.parametrize(
    ("shape", "expected"),
    [
        ("consistent", [3000, 1798, 1078, 646, 387, 232, 139, 83, 50, 30]),
        ("reversed", [30, 50, 83, 139, 232, 387, 646, 1078, 1798, 3000]),
        ("uniform", [3000] * 10),
        ("middle", [50, 139, 387, 1078, 3000, 1798, 646, 232, 83, 30]),
        ("head_tail", [1798, 646, 232, 83, 30, 50, 139, 387, 1078, 3000]),
    ],
)
def test_long_tail_pools_hold_further_images(shape, expected):
    split = make_split(LABELS, NAMES, SplitSettings(**LONG_TAIL, pool_shape=shape))
    assert per_class(split.pool) == expected
    assert not np.isin(split.labeled, split.pool).any()


@pytest.mark.parametrize(
    ("shape", "expected"), [("middle", [1, 4, 16, 8, 2]), ("head_tail", [8, 2, 1, 4, 16])]
)
def test_pool_shapes_with_an_odd_number_of_classes(shape, expected):
    protocol = SplitSettings("long_tail", pool_shape=shape, pool_head=16, pool_gamma=16)
    assert protocol.pool_counts(5).tolist() == expected


def test_a_reversed_budget_pool_counts_labels_only_where_it_must():
    protocol = SplitSettings("budget", pool_shape="reversed", pool_head=5000, pool_gamma=100)
    pool = per_class(make_split(LABELS, NAMES, protocol).pool)
    assert (pool[0], pool[8], pool[9]) == (50 + 10, 2998 + 1, 5000)


@given(st.integers(2, 12), st.integers(1, 60), st.integers(2, 300))
def test_budget_equals_a_linear_search(classes, head, total):
    assume(head + classes - 1 <= total <= head * classes)

    bases = np.arange(1.0, 100_000)[:, None]
    table = np.maximum(1, np.floor(head * bases ** (-np.arange(classes) / classes) + 1e-9))
    expected = table[np.abs(table.sum(1) - total).argmin()].tolist()
    position = 1
    while difference := total - sum(expected):
        expected[position] = max(1, expected[position] + np.sign(difference))
        position = position % (classes - 1) + 1
    assert counts.budget(classes, head, total).tolist() == expected


def test_the_pool_is_everything_with_or_without_the_labelled_images():
    labels = np.concatenate([LABELS, [-1, -1]])
    assert len(make_split(labels, NAMES, SplitSettings("cadr")).pool) == 50_002
    assert (
        len(make_split(labels, NAMES, SplitSettings("cadr", labeled_in_pool=False)).pool) == 49_930
    )


def test_given_takes_the_labels_as_they_come():
    split = make_split(np.array([1, -1, 0, -1, 0]), ["a", "b"], SplitSettings(), np.array([4]))
    assert [rows.tolist() for rows in split] == [[0, 2], [0, 1, 2, 3], [4]]


def test_the_seed_decides_the_images_and_the_shuffled_order():
    first, again, other = (
        make_split(LABELS, NAMES, SplitSettings("cadr", seed, shuffle_classes=True)).labeled
        for seed in (1, 1, 2)
    )
    assert first.tolist() == again.tolist()
    assert per_class(first) != per_class(other)
    assert sorted(per_class(first)) == sorted(per_class(other))


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"protocol": "balanced", "per_class": 5001}, "'c0' needs 5001 images but has 5000"),
        ({**LONG_TAIL, "pool_shape": "uniform", "pool_head": 4000}, "'c0' needs 5500 .* has 5000"),
        ({**LONG_TAIL, "head_labels": 50}, "'c8' would get 0 labels"),
        ({"protocol": "budget", "budget": 12}, "hold 19 to 100 labels"),
    ],
)
def test_an_impossible_split_is_named(fields, message):
    with pytest.raises(UserError, match=message):
        make_split(LABELS, NAMES, SplitSettings(**fields))


@given(st.integers(1, 20), st.integers(1, 50))
def test_epochs_draw_everything_once_in_any_order_of_calls(size, batch):
    sampler = Sampler(size, batch, 0, "pool")
    drawn = np.concatenate([sampler(step) for step in range(size)])
    assert (np.sort(drawn.reshape(batch, size)) == np.arange(size)).all()
    assert Sampler(size, batch, 0, "pool")(size - 1).tolist() == drawn[-batch:].tolist()


def test_replacement_repeats_images_within_an_epoch():
    drawn = Sampler(100, 100, 0, "pool", replacement=True)(0)
    assert 50 < len(set(drawn)) < 80
