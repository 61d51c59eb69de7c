import numpy as np
from sklearn.preprocessing import RobustScaler

from adsh_prg.models.scaling import Robust


def test_robust_scaling_is_scikit_learns_near_the_centre_and_bounds_a_sentinel():
    vectors = np.random.default_rng(0).normal([5, -70], [1, 30], (500, 2))
    vectors[0, 0] = -9999
    expected = RobustScaler(unit_variance=True).fit_transform(vectors)
    scaled, central = np.asarray(Robust.fit(vectors)(vectors)), np.abs(expected) < 0.5
    np.testing.assert_allclose(scaled[central], expected[central], atol=0.01)
    assert scaled[0, 0] == -8


def test_rare_flags_and_constants_keep_a_finite_scale():
    vectors = np.zeros((100, 2))
    vectors[:3, 0] = 0.001
    np.testing.assert_allclose(Robust.fit(vectors).spread, [0.001, 1])
