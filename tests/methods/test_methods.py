import json
import subprocess
import sys
from pathlib import Path

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference import LoopMethod, adsh_thresholds

from adsh_prg.methods import Info, PoolScores
from adsh_prg.methods.adsh import AdshState, _scale_and_round, class_thresholds
from adsh_prg.methods.prg import Tracker, count_transitions, guidance_matrix, rectify
from adsh_prg.methods.registry import make

VECTORS = json.loads((Path(__file__).parents[1] / "recorded/method_vectors.json").read_text())
INFO = Info(4, pool_size=30, label_counts=(2, 1, 9, 3), batch_size=4, pool_batch_size=12, steps=300)


class PublicFunctionsTest(chex.TestCase):
    @chex.variants(with_jit=True, without_jit=True)
    def test_prg_matches_the_authors_code(self):
        for case in VECTORS["prg"]:
            given = {name: jnp.array(value) for name, value in case.items()}
            guidance = self.variant(guidance_matrix)(
                given["transitions"], given["class_mass"], given["alpha"]
            )
            np.testing.assert_allclose(guidance, case["guidance"], atol=1e-5, rtol=1e-5)
            rectified = self.variant(rectify)(given["probs"], guidance, given["rows"])
            np.testing.assert_allclose(rectified, case["rectified"], atol=1e-5)

    @chex.variants(with_jit=True, without_jit=True)
    def test_adsh_matches_the_authors_code(self):
        for case in VECTORS["adsh"]:
            names = ("confidence", "prediction", "previous", "head", "tau")
            thresholds = self.variant(class_thresholds)(*(jnp.array(case[n]) for n in names))
            np.testing.assert_allclose(thresholds, case["thresholds"], atol=1e-6)

    @chex.variants(with_jit=True, without_jit=True)
    def test_transitions_skip_unseen_and_unmoved_images(self):
        count = self.variant(count_transitions, static_argnums=2)
        counts = count(jnp.array([0, 0, -1, 2, 1, -1]), jnp.array([1, 1, 0, 2, 0, 2]), 3)
        chex.assert_type(counts, int)
        np.testing.assert_array_equal(counts, [[0, 2, 0], [1, 0, 0], [0, 0, 0]])

    @chex.variants(with_jit=True, without_jit=True)
    def test_a_row_of_minus_one_or_a_zero_product_keeps_the_probabilities(self):
        probs = jnp.array([[0.25, 0.75], [0.25, 0.75], [0.0, 1.0]])
        guidance = jnp.array([[1.0, 0.0], [3.0, 1.0]])
        rectified = self.variant(rectify)(probs, guidance, jnp.array([-1, 1, 0]))
        np.testing.assert_allclose(rectified, [[0.25, 0.75], [0.5, 0.5], [0, 1]])


@pytest.mark.parametrize(
    ("confidence", "prediction", "head", "expected"),
    [
        pytest.param([0.99, 0.5, 0.9, 0.8], [2, 2, 0, 0], 2, [0.9, 0.7, 0.95], id="head is not 0"),
        pytest.param([0.9, 0.5, 0.4], [0, 1, 2], 0, [0.95, 0.7, 0.6], id="rho is 0"),
        pytest.param([0.99, 0.5], [1, 2], 0, [0.95, 0.7, 0.6], id="head is never predicted"),
        pytest.param(
            [0.99, 0.5, 0.5, 0.5, 0.5, 0.8, 0.4],
            [0, 0, 0, 0, 0, 1, 1],
            0,
            [0.95, 0.8, 0.6],
            id="r rounds to 0",
        ),
        pytest.param([0.95, 0.99, 0.4], [0, 1, 2], 0, [0.95, 0.95, 0.4], id="capped at tau"),
    ],
)
def test_adsh_edge_cases(confidence, prediction, head, expected):
    previous = jnp.array([0.95, 0.7, 0.6])
    thresholds = class_thresholds(
        jnp.array(confidence), jnp.array(prediction), previous, head, 0.95
    )
    np.testing.assert_allclose(thresholds, expected)


@given(st.integers(0, 2**32 - 1), st.integers(0, 4))
def test_adsh_thresholds_equal_a_plain_loop(seed, head):
    rng = np.random.default_rng(seed)
    confidence = rng.choice(np.linspace(0.3, 1, 15, dtype=np.float32), 40)
    prediction = rng.choice(5, 40, p=rng.dirichlet(np.ones(5)))
    arguments = (confidence, prediction, np.full(5, 0.75, np.float32), head, 0.875)
    np.testing.assert_array_equal(
        jax.jit(class_thresholds)(*arguments), adsh_thresholds(*arguments)
    )


def test_ranks_stay_exact_where_the_product_overflows():
    counts = jnp.array([1_000_001, 1_000_003, 9_999_999])
    assert _scale_and_round(counts, jnp.array(70_000), jnp.array(140_000)).tolist() == [
        500_000,
        500_002,
        5_000_000,
    ]


@pytest.mark.parametrize(
    ("empty_row", "expected"), [("uniform", [2, 2, 1]), ("diagonal", [0, 6, 0])]
)
def test_a_row_without_transitions(empty_row, expected):
    transitions = jnp.array([[0, 1, 3], [0, 0, 0], [0, 0, 0]])
    guidance = guidance_matrix(transitions, jnp.array([1, 1, 2]), 3.0, empty_row=empty_row)
    np.testing.assert_allclose(guidance[:2], [[6, 1, 1.5], expected])


def logits_of(*rows):
    return jnp.log(jnp.array(rows))


def test_the_first_draw_of_an_image_decides_and_every_draw_adds_mass():
    tracker = Tracker(INFO._replace(pool_batch_size=3))
    state = tracker.init()._replace(bank=jnp.zeros(30, jnp.int32))
    state = tracker.observe(state, jnp.eye(4)[jnp.array([1, 2, 3])], jnp.array([7, 7, 7]))
    assert state.bank[7] == 1
    assert state.transitions.sum() == state.transitions[0, 1] == 1
    assert state.class_mass.tolist() == [0, 1, 1, 1]


def test_a_class_that_is_never_predicted_does_not_attract_confident_images():
    method = make("prg", INFO._replace(pool_batch_size=3))
    state, logits = method.init(), jnp.log(jnp.eye(4)[:3] * 0.996 + 0.001)
    for step in range(5):
        state, targets = method.update(state, logits, jnp.arange(3), step)
    assert targets.probs.argmax(-1).tolist() == [0, 1, 2]
    assert targets.weights.tolist() == [1, 1, 1]


@pytest.mark.parametrize(("empty_row", "accepted"), [("uniform", 0), ("diagonal", 1)])
def test_only_the_authors_setting_accepts_everything_at_the_start(empty_row, accepted):
    method = make("prg", INFO._replace(pool_batch_size=1), empty_row=empty_row)
    _, targets = method.update(method.init(), logits_of([0.4, 0.2, 0.2, 0.2]), jnp.arange(1), 0)
    assert targets.weights.tolist() == [accepted]


def test_a_lowered_threshold_does_not_admit_a_flipped_label():
    method = make("adsh_prg", INFO._replace(pool_batch_size=2))
    state = method.init()
    state = state._replace(
        adsh=AdshState(jnp.array([0.5, 0.3, 0.95, 0.95])),
        prg=state.prg._replace(class_mass=jnp.array([30.0, 10, 30, 30])),
    )
    logits = logits_of([0.6, 0.38, 0.01, 0.01], [0.38, 0.6, 0.01, 0.01])
    _, targets = method.update(state, logits, jnp.arange(2), 0)
    assert targets.probs.argmax(-1).tolist() == [1, 1]
    assert targets.weights.tolist() == [0, 1]


@pytest.mark.parametrize(
    ("step", "thresholds", "labels", "weights"),
    [
        (0, [0.55, 0.35], [1, 1, 1], [0, 1, 1]),
        (75, [0.75, 0.65], [0, 1, 1], [0, 0, 1]),  # guidance favours class 1 by 2, not 4
        (150, [0.95, 0.95], [0, 1, 1], [0, 0, 0]),
        (299, [0.95, 0.95], [0, 1, 1], [0, 0, 0]),
    ],
)
def test_both_fade_into_fixmatch(step, thresholds, labels, weights):
    method = make("adsh_prg", Info(2, 30, (9, 1), 1, 3, steps=300), fade=0.5)
    tracked = method.init().prg._replace(
        class_mass=jnp.array([800.0, 200]), batches_seen=jnp.array(step)
    )
    state = method.init()._replace(adsh=AdshState(jnp.array([0.55, 0.35])), prg=tracked)
    logits = logits_of([0.7, 0.3], [0.4, 0.6], [0.3, 0.7])
    _, targets = method.update(state, logits, jnp.arange(3), step)
    np.testing.assert_allclose(method.diagnostics(state)["threshold"], thresholds, atol=1e-6)
    assert targets.probs.argmax(-1).tolist() == labels
    assert targets.weights.tolist() == weights


AUTHORS = {"class_mass": "probability", "empty_row": "diagonal", "floor": 0}


@pytest.mark.parametrize(
    ("name", "options"),
    [(name, {}) for name in ("fixmatch", "adsh", "prg", "prg_last", "adsh_prg")]
    + [(name, AUTHORS | {"observe": "before"}) for name in ("prg", "adsh_prg")]
    + [("prg_last", AUTHORS)],
)
def test_300_steps_equal_a_plain_loop(name, options):
    windowed = {"window": 16} if "prg" in name else {}
    method = make(name, INFO, threshold=0.875, **windowed, **options)
    loop = LoopMethod(name, 4, head=2, tau=0.875, window=16, **options)
    rng, state, update = np.random.default_rng(0), method.init(), jax.jit(method.update)
    accepted = 0
    for step in range(300):
        logits = (rng.normal(size=(12, 4)) * 2 + [0, -2, 2, 0]).astype(np.float32)
        probs, indices = np.asarray(jax.nn.softmax(logits)), rng.integers(30, size=12)
        state, targets = update(state, logits, indices, step)
        labels, mask = loop.update(probs.astype(float), indices)
        assert targets.probs.argmax(-1).tolist() == labels
        assert targets.weights.tolist() == mask
        accepted += sum(mask)
        if method.refresh and step % 20 == 19:
            state = method.refresh(state, PoolScores(probs.max(-1), probs.argmax(-1), indices))
            loop.refresh(probs.max(-1), probs.argmax(-1))
    assert 0 < accepted < 3600
    diagnostics = method.diagnostics(state)
    np.testing.assert_allclose(diagnostics["threshold"], loop.thresholds)
    if "prg" in name:
        np.testing.assert_array_equal(diagnostics["transitions"], loop.transitions())
        np.testing.assert_allclose(diagnostics["guidance"], loop.guidance(), rtol=1e-5)


@pytest.mark.parametrize(
    ("classes", "floor", "boost"), [(10, None, 50), (100, None, 50), (100, 1, 5), (100, 0.01, 500)]
)
def test_the_floor_limits_a_starved_classs_gain_alike_for_any_number_of_classes(
    classes, floor, boost
):
    tracker = Tracker(Info(classes, 500, (1,) * classes, 1, 500, 9), floor=floor)
    mass = jnp.full(classes, 128 * 500 / classes).at[0].set(0)
    guidance = tracker.guidance(tracker.init()._replace(class_mass=mass, batches_seen=128))
    assert guidance[2, 0] / guidance[2, 1] == pytest.approx(boost, rel=1e-5)


@pytest.mark.parametrize(("options", "label"), [({}, 0), ({"rivals": 10_000}, 1)])
def test_a_rival_among_100_classes_does_not_take_a_confident_image(options, label):
    """Half of class 0's transitions go to class 1: 0.9 / 9 beats 0.1 / 2, and 0.9 / 99 does not."""
    method = make("prg", Info(100, 9, (1,) * 100, 1, 1, 9), **options)
    state = method.init()._replace(transitions=jnp.zeros((100, 100), int).at[0, 1:3].set(5))
    logits = jnp.log(jnp.zeros((1, 100)).at[0, :2].set(jnp.array([0.9, 0.1])))
    assert method.update(state, logits, jnp.arange(1), 0)[1].probs.argmax() == label


def test_the_state_for_1000_classes_is_a_few_megabytes():
    info = Info(1000, 500_000, (1,) * 1000, 64, 448, 100)
    shapes = jax.eval_shape(make("adsh_prg", info).init)
    assert sum(leaf.size * leaf.dtype.itemsize for leaf in jax.tree.leaves(shapes)) < 8e6


def test_importing_the_maths_loads_no_heavy_library():
    program = (
        "import sys, adsh_prg.methods.adsh, adsh_prg.methods.prg;"
        "print([m for m in sys.modules if m.startswith(('orbax', 'tensorflow', 'flax'))])"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[]"
