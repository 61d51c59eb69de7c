"""Shrinks whatever sets neighbours apart.

Neighbours mostly share their class, so the directions in which they differ are those of pose,
light and background. Finding them takes no labels.
"""

import numpy as np

from adsh_prg.data.dataset import Inputs, chunks
from adsh_prg.models.scaling import Robust, Whitened, onto_sphere
from adsh_prg.probe.neighbors import nearest_others

_RIDGE = 3  # times the mean variance; directions below that are left almost alone
_EXAMPLES_PER_NEIGHBOR = 25


def fit_whitening(vectors: np.ndarray, power: float, neighbors: int) -> Whitened:
    """A `power` of 1 whitens, and 0 does not."""
    robust = Robust.fit(vectors)
    scaled = robust(vectors)
    center = scaled.mean(0)
    points = onto_sphere(scaled - center)

    scatter = np.zeros((points.shape[1],) * 2, np.float32)
    for positions in nearest_others(points, neighbors).positions.T:
        differences = points - points[positions]
        scatter += differences.T @ differences
    variances, axes = np.linalg.eigh(scatter)
    ridge = _RIDGE * _caution(len(points), points.shape[1], neighbors) * variances.mean()
    if ridge == 0:  # All the vectors are the same.
        ridge = 1
    shrinkage = (1 + variances / ridge) ** (-power / 2)

    matrix = (axes * shrinkage) @ axes.T
    matrix /= _root_mean_square(points @ matrix)
    gain = 1 / _root_mean_square(onto_sphere(points @ matrix))
    return Whitened(*robust, center, matrix, np.asarray(gain, np.float32))


def directions(scaling: Whitened, inputs: Inputs) -> np.ndarray:
    """Whitened vectors of about unit length, whose products are cosines."""
    found, start = np.zeros(inputs.shape, np.float32), 0
    for chunk in chunks(inputs):
        found[start : start + len(chunk)] = scaling(chunk) / chunk.shape[1] ** 0.5
        start += len(chunk)
    return found


def _caution(examples: int, features: int, neighbors: int) -> float:
    """Raises the ridge of a small set, so that whitening fades out.

    With fewer examples than features, every difference lies in the few directions that the
    examples span. And where a class has hardly more members than each has neighbours, many
    differences are between classes. Either way, whitening would shrink what tells classes apart.
    """
    enough = max(features, _EXAMPLES_PER_NEIGHBOR * neighbors)
    return max(1, (enough / examples) ** 2)


def _root_mean_square(values: np.ndarray) -> float:
    return float(np.sqrt(np.mean(values**2))) or 1.0
