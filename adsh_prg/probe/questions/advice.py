"""What is worth labelling next, and how many.

A learning curve flattens as labels double. So the mean gain for each doubling since any earlier
round is at least what the next doubling will bring.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from adsh_prg.probe.questions.checks import Gain, Sample
from adsh_prg.probe.scores import Z

SMALL_GAIN = 0.03  # in balanced accuracy; less is taken not to be worth twice the labels
_CAUTION = 0.84  # standard deviations, for 80% confidence; a wrong stop is soon put right
# A few more labels never show a gain, so only models with clearly fewer are compared.
_LARGEST_SHARE, _FEWEST_ADDED = 0.75, 20


class Advice(NamedTuple):
    kind: str  # "training", "checks" or "nothing"
    photos: int  # how many to label
    against: int | None = None  # the labels of the round that it rests on
    gain: float | None = None  # in balanced accuracy since that round


def advise(
    labels: int, sample: Sample, is_right: np.ndarray, remaining: int, gains: Mapping[int, Gain]
) -> Advice:
    """Says whether to go on.

    Args:
        labels: How many the model has learnt from.
        sample: What the gains were measured on, with which of it the model has right.
        remaining: How many photos could still be labelled.
        gains: Over each earlier model, by its number of labels.
    """
    more = min(remaining, max(_FEWEST_ADDED, labels))
    most = min(_LARGEST_SHARE * labels, labels - _FEWEST_ADDED)
    slopes = {x: _for_a_doubling(gain, labels, x) for x, gain in gains.items() if x <= most}
    if not remaining or sample.interval(is_right)[0] > 1 - SMALL_GAIN:
        return Advice("nothing", 0)
    if not slopes:
        return Advice("training", more)

    flattest = min(slopes, key=lambda earlier: sum(slopes[earlier]))
    (slope, margin), basis = slopes[flattest], (flattest, gains[flattest].value)
    if slope + margin < SMALL_GAIN:
        return Advice("nothing", 0, *basis)
    if slope < SMALL_GAIN:  # More checks may settle it sooner than more training labels would.
        missing = math.ceil(len(is_right) * ((margin / (SMALL_GAIN - slope)) ** 2 - 1))
        if missing < more:
            return Advice("checks", min(more, max(missing, _FEWEST_ADDED)), *basis)
    return Advice("training", more, *basis)


def _for_a_doubling(gain: Gain, labels: int, earlier: int) -> tuple[float, float]:
    """The gain, and how much more it may well be."""
    doublings = math.log2(labels / max(1, earlier))
    return gain.value / doublings, _CAUTION * (gain.high - gain.value) / Z / doublings
