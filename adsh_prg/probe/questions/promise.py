"""Cut-offs that keep a promise: so many right among accepted answers, or so many of a class found.

The first is Learn then Test (Angelopoulos et al., 2021). Cut-offs are tested from the surest down
with an exact binomial test, and the first that fails ends the search. So they all share one chance
of a false pass.
"""

import math

import numpy as np
from scipy import special

CONFIDENCE = 0.9
_FIRST_SHARE = 0.3


def least_examples(precision: float, mistakes: int = 0) -> int:
    """The fewest examples among which so many mistakes still prove that precision."""
    # It inverts the binomial distribution for its number of trials.
    return math.ceil(special.bdtrin(mistakes, 1 - CONFIDENCE, 1 - precision) - 1e-9)


def lowest_cutoff(confidences: np.ndarray, is_right: np.ndarray, precision: float) -> float | None:
    """Answers at least this confident keep the promise. None if the examples prove no cut-off.

    They must be a uniform sample that the model has not learnt from.
    """
    order = np.argsort(-confidences, kind="stable")
    falling, mistakes = confidences[order], np.cumsum(~is_right[order])
    cutoff = None
    for size in _sizes_to_test(len(falling), precision):
        accepted = np.searchsorted(-falling, -falling[size - 1], "right")  # with any ties
        if special.bdtr(mistakes[accepted - 1], accepted, 1 - precision) > 1 - CONFIDENCE:
            break
        cutoff = float(falling[size - 1])
    return cutoff


def examples_needed(confidences: np.ndarray, is_right: np.ndarray, precision: float) -> int | None:
    """About how many would prove a cut-off. None if even the surest answers are wrong too often."""
    surest = is_right[np.argsort(-confidences)[: math.ceil(_FIRST_SHARE * len(is_right))]]
    if special.bdtrc(np.sum(~surest) - 1, len(surest), 1 - precision) < 1 - CONFIDENCE:
        return None
    # Near the allowed rate the need has no bound, and so few answers cannot tell how near it is.
    error_rate = min((np.sum(~surest) + 0.5) / (len(surest) + 1), 0.6 * (1 - precision))
    mistakes = 1
    while mistakes / least_examples(precision, mistakes) < error_rate:
        mistakes = math.ceil(1.1 * mistakes)
    return math.ceil(max(least_examples(precision, mistakes) / _FIRST_SHARE, 1.5 * len(is_right)))


def highest_threshold(members: np.ndarray, unknown: np.ndarray, recall: float) -> float | None:
    """Scores from this one up find that share of a class. None if too few members prove it.

    It is an order statistic of the members' scores (Tong, Feng and Li, Science Advances 2018).

    Args:
        members: The model's probability of the class, for a uniform sample of its examples.
        unknown: The same for the sample's examples without a label. One that would be missed is
            taken for a member.

    >>> highest_threshold(np.linspace(0.1, 1, 22), np.zeros(0), 0.9)
    0.1
    """
    thresholds = np.sort(np.concatenate([members, unknown]))
    missed, missed_unknown = (np.searchsorted(np.sort(x), thresholds) for x in (members, unknown))
    chances = special.bdtr(missed + missed_unknown, len(members) + missed_unknown, 1 - recall)
    proven = thresholds[chances <= 1 - CONFIDENCE]
    return float(proven.max()) if len(proven) else None


def checks_for_recall(recall: float, members: int, sample_size: int, num_classes: int) -> int:
    """About how many more examples it takes, where `members` of those so far are of the class."""
    missing = least_examples(recall) - members
    share = (members + 1) / (sample_size + num_classes)
    return math.ceil((missing + math.sqrt(missing)) / share) if missing > 0 else 0


def _sizes_to_test(count: int, precision: float) -> list[int]:
    """The smallest that allows each number of mistakes, and last all examples.

    One early mistake would end a search that began with very few, so it begins further down.
    """
    sizes: list[int] = []
    while (size := least_examples(precision, len(sizes))) < count:
        sizes.append(size)
    too_few = sum(size <= _FIRST_SHARE * count for size in sizes)
    return [*sizes[max(0, too_few - 1) :], count]
