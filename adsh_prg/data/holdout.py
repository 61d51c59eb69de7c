"""Sets labelled training images aside to score on."""

import numpy as np

from adsh_prg.data.dataset import UNLABELED
from adsh_prg.data.randomness import stream

FEWEST_TO_SPARE = 5  # a class with fewer labels needs them all for training


def hold_out(labels: np.ndarray, fraction: float, seed: int) -> np.ndarray:
    """Positions of about `fraction` of each class that can spare them."""
    held = [np.zeros(0, int)]
    for label in np.unique(labels[labels != UNLABELED]):
        members = stream(seed, "holdout", label).permutation(np.flatnonzero(labels == label))
        if fraction and len(members) >= FEWEST_TO_SPARE:
            held.append(members[: max(1, round(fraction * len(members)))])
    return np.sort(np.concatenate(held))
