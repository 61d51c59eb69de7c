import functools

import jax
import numpy as np
import own_methods
import pandas
import pytest
from sklearn.base import clone
from sklearn.datasets import load_digits, make_blobs
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import parametrize_with_checks

from adsh_prg import Classifier
from adsh_prg.augment.vectors import VectorViews
from adsh_prg.errors import UserError

X, TRUTH = make_blobs(300, 6, centers=3, random_state=0)
X = X * [1, 1e3, 1e-3, 1, 1, 0] + 50
NAMES = np.array(["ant", "bee", "cow"], object)[TRUTH]
Y = np.where(np.arange(300) < 12, NAMES, -1)


@pytest.fixture(scope="module")
def fitted():
    return Classifier(steps=100, overrides={"model.width": 1}).fit(X, Y)


def test_vectors_of_any_scale_are_learnt_from_a_few_text_labels(fitted):
    assert fitted.classes_.tolist() == ["ant", "bee", "cow"]
    assert fitted.score(X, NAMES) == np.mean(fitted.predict(X) == NAMES) > 0.95
    assert fitted.score(X, Y) == np.mean(fitted.predict(X[:12]) == NAMES[:12])
    np.testing.assert_allclose(fitted.predict_proba(X).sum(1), 1, atol=1e-5)


def test_a_saved_classifier_loads_without_pickles(fitted, tmp_path):
    fitted.save(tmp_path / "model")
    loaded = Classifier.load(tmp_path / "model")
    np.testing.assert_array_equal(loaded.predict_proba(X), fitted.predict_proba(X))
    assert loaded.get_params() == clone(fitted).get_params()
    (tmp_path / "model").write_bytes((tmp_path / "model").read_bytes()[:200])
    with pytest.raises(UserError, match="is damaged"):
        Classifier.load(tmp_path / "model")


@pytest.mark.slow
def test_images_keep_their_class_numbers_and_the_run_folder_loads(tmp_path):
    digits = load_digits(n_class=2)
    images, truth = digits.images / 16, digits.target * 5 + 2
    small = {"model.depth": 2, "model.width": 1, "augment.num_operations": 0, "batch_size": 8}
    classifier = Classifier("fixmatch", 60, overrides=small, workdir=tmp_path)
    classifier.fit(images, np.where(np.arange(len(truth)) < 10, truth, -1))
    assert classifier.score(images, truth) > 0.8
    with pytest.raises(UserError, match="one colour image"):
        classifier.predict(np.zeros((8, 8, 3), np.uint8))
    assert Classifier.load(tmp_path).score(images, truth) == classifier.score(images, truth)
    from_folder = Classifier.load(tmp_path).predict(images)
    np.testing.assert_array_equal(from_folder.astype(int), classifier.predict(images))


@pytest.mark.parametrize(
    ("inputs", "labels", "message"),
    [
        (X, Y[:5], "X has 300 examples"),
        (np.where(np.arange(6) == 2, np.nan, X), Y, r"X\[0, 2\] is nan"),
        (X, TRUTH + 0.5, r"y\[0\] is .*; use whole numbers"),
        (X, np.full(300, -1), r"0 class\(es\)"),
        (X[:3], np.array([0, 1, 255], np.uint8), "a wrapped -1"),
        (X[:, 0], Y, "Reshape your data"),
    ],
)
def test_bad_arrays_are_named(inputs, labels, message):
    with pytest.raises(ValueError, match=message):
        Classifier().fit(inputs, labels)


def test_prediction_needs_a_fit_and_the_same_features(fitted):
    with pytest.raises(NotFittedError):
        Classifier().predict(X)
    with pytest.raises(UserError, match="X has 5 features"):
        fitted.predict(X[:, :5])


def test_vector_views_add_noise_and_drop_features():
    keys, ones = jax.random.split(jax.random.key(0), 200), np.ones((200, 100), np.float32)
    views = VectorViews(noise=0.4, dropout=0.3)
    weak, strong = np.asarray(views.weak(keys, ones)), np.asarray(views.strong(keys, ones))
    measured = weak.std(), strong[strong != 0].std(), np.mean(strong == 0)
    assert measured == pytest.approx((0.1, 0.4, 0.3), abs=0.01)


SMALL = {"model.depth": 1, "model.width": 1, "batch_size": 16, "checkpoint_every": 1000}
SMALL |= {"eval_every": 1000, "calibration_size": 64, "optimizer.learning_rate": 0.02}
EXPECTED_FAILURES = {
    "check_classifiers_classes": "-1 means unlabelled, as in scikit-learn's own semi-supervised",
}


@pytest.mark.slow
@parametrize_with_checks(
    [Classifier("fixmatch", steps=40, overrides=SMALL)],
    expected_failed_checks=lambda _: EXPECTED_FAILURES,
)
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("missing", [None, np.nan, pandas.NA])
def test_missing_labels_mean_unlabelled(fitted, missing):
    labels = [missing if label == -1 else label for label in Y]
    assert fitted.score(X, labels) == fitted.score(X, Y)


@pytest.mark.slow
def test_a_callable_method_and_named_columns_survive_saving(tmp_path):
    frame = pandas.DataFrame(X, columns=list("abcdef"))
    classifier = Classifier(own_methods.everything, 5, overrides=SMALL)
    classifier.fit(frame, np.where(Y == -1, np.nan, TRUTH)).save(tmp_path / "model")
    loaded = Classifier.load(tmp_path / "model", trust_code=True)
    assert loaded.classes_.tolist() == [0, 1, 2]
    np.testing.assert_array_equal(loaded.predict_proba(frame), classifier.predict_proba(frame))
    with pytest.raises(UserError, match="same order"):
        loaded.predict(frame[list("fedcba")])


@pytest.mark.slow
def test_a_grid_search_reaches_nested_fields():
    method = functools.partial(own_methods.windowed, window=5)
    grid = {"overrides__optimizer__learning_rate": [1e-9, 0.02]}
    folds = [(np.arange(30), np.arange(30, 300))]
    overrides = SMALL | {"refit": False}  # A refitted head is right at any rate.
    search = GridSearchCV(Classifier(method, 30, overrides=overrides), grid, cv=folds, refit=False)
    low, high = search.fit(X, TRUTH).cv_results_["mean_test_score"]
    assert low + 0.1 < high
    assert overrides["optimizer.learning_rate"] == 0.02
