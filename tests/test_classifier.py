import jax
import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import load_digits, make_blobs
from sklearn.exceptions import NotFittedError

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
        (X, np.where(TRUTH, TRUTH, np.nan), "is nan; use whole numbers"),
        (X, np.full(300, -1), r"0 class\(es\)"),
        (X[:3], ["ant", "bee", np.nan], r"y\[2\] is nan"),
        (X[:3], np.array([0, 1, 255], np.uint8), "a wrapped -1"),
        (X[:, 0], Y, "X has shape"),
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
