"""What one would write in plain scikit-learn and SciPy. Each maps features to probabilities."""

from collections.abc import Callable

import numpy as np
from scipy import sparse, special
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import kneighbors_graph
from sklearn.preprocessing import normalize
from sklearn.utils.class_weight import compute_sample_weight

Model = Callable[[np.ndarray], np.ndarray]


def prepared(train: np.ndarray) -> Model:
    mean = train.mean(0)
    return lambda features: normalize(features - mean)


def regression(features: np.ndarray, labels: np.ndarray, strength: float = 10) -> Model:
    prepare, known = prepared(features), labels >= 0
    # Weights times `strength` equal C=strength, which scikit-learn 1.10 deprecates.
    weights = strength * compute_sample_weight("balanced", labels[known])
    model = LogisticRegression(max_iter=1000).fit(prepare(features[known]), labels[known], weights)
    return lambda new: model.predict_proba(prepare(new))


def nearest_mean(features: np.ndarray, labels: np.ndarray) -> Model:
    prepare = prepared(features)
    means = normalize([prepare(features[labels == k]).mean(0) for k in range(labels.max() + 1)])
    return lambda new: special.softmax(10 * prepare(new) @ means.T, axis=1)


def spread(features: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Zhou et al., NeurIPS 2003, on the graph of Iscen et al., CVPR 2019."""
    links = kneighbors_graph(prepared(features)(features), 10, mode="distance")
    links.data = np.maximum(1 - links.data**2 / 2, 0) ** 3
    links = sparse.csr_array(links + links.T)
    scale = sparse.diags_array(np.maximum(links.sum(1), 1e-12) ** -0.5)
    links = scale @ links @ scale
    seeds = labels[:, None] == np.arange(labels.max() + 1)
    masses = seeds = seeds / seeds.sum(0)
    for _ in range(100):
        masses = 0.95 * (links @ masses) + 0.05 * seeds
    return np.where(labels >= 0, labels, masses.argmax(1))


def spreading(features: np.ndarray, labels: np.ndarray) -> Model:
    return regression(features, spread(features, labels), strength=1)


RIVALS = {"regression": regression, "nearest mean": nearest_mean, "spreading": spreading}
