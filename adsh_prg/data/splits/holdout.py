"""Sets labelled training images aside to score on."""

from collections.abc import Sequence

import numpy as np

from adsh_prg.data.dataset import UNLABELED
from adsh_prg.data.randomness import stream

FEWEST_TO_SPARE = 5  # a class with fewer labels needs them all for training


def hold_out(
    labels: np.ndarray,
    fraction: float,
    seed: int,
    groups: np.ndarray | None = None,
    earlier: Sequence[int] = (),
    barred: Sequence[int] = (),
) -> np.ndarray:
    """Positions of about `fraction` of each class that can spare them, with their whole groups.

    A group is taken only if every class keeps at least half of its labels.

    Args:
        groups: [N] numbers below N. Unlabelled members of a held-out group leave the pool.
        earlier: Positions that stay held out. A class that they cover gets no more.
        barred: Positions that are never held out, and whose groups are not chosen.
    """
    if not fraction:
        return np.zeros(0, int)
    groups = np.arange(len(labels)) if groups is None else groups
    labeled = np.flatnonzero(labels != UNLABELED)
    counts = np.bincount(labels[labeled])
    wanted = np.maximum(1, np.round(fraction * counts)) * (counts >= FEWEST_TO_SPARE)

    taken, closed = np.zeros((2, len(labels)), bool)  # by group
    taken[groups[list(earlier)]] = True
    closed[groups[list(barred)]] = True
    held = np.bincount(labels[labeled[taken[groups[labeled]]]], minlength=len(counts))
    wanted[held > 0] = 0
    most = np.maximum(wanted, counts // 2)

    by_group = labeled[np.argsort(groups[labeled], kind="stable")]
    starts = np.searchsorted(groups[by_group], np.arange(len(labels) + 1))
    for label in np.argsort(counts, kind="stable").tolist():
        members = stream(seed, "holdout", label).permutation(labeled[labels[labeled] == label])
        for group in groups[members]:
            if held[label] >= wanted[label]:
                break
            if taken[group] or closed[group]:
                continue
            closed[group] = True
            inside = labels[by_group[starts[group] : starts[group + 1]]]
            more = np.bincount(inside, minlength=len(counts))
            if (held + more <= most)[inside].all():
                taken[group], held = True, held + more
    return np.setdiff1d(np.flatnonzero(taken[groups]), barred)
