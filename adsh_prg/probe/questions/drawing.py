"""Draws checks by permanent random numbers (Ohlsson, in Business Survey Methods, 1995).

Each picture has a fixed number from 0 to 1, and the sample is all those below a cut. To draw more
is to raise the cut. So it is one sample of the whole folder, however many draws there were, and
new photos fall into it in their fair share. A top-up is a higher cut for one predicted class.
"""

import hashlib
from typing import NamedTuple

import numpy as np

_MOST_TOPPED_UP = 10  # checks of one class


def permanent_number(picture: bytes, seed: int) -> float:
    """Above 0 and below 1."""
    digest = hashlib.sha256(f"{seed}:".encode() + picture).digest()
    return (int.from_bytes(digest[:6]) + 0.5) / 2**48


class Cuts(NamedTuple):
    """A picture's chance of being in the sample is the highest cut that has applied to it."""

    uniform: float
    by_guess: dict[int, float]  # higher ones, for the classes that are topped up


def raised_cuts(numbers: np.ndarray, guesses: np.ndarray, drawn: np.ndarray, count: int) -> Cuts:
    """The cuts below which `count` more candidates fall, or all if there are no more.

    Each cut is the number of the first candidate that is left out, which makes it their chance
    (Duffield et al., Journal of the ACM 2007).

    Args:
        numbers: [N] of the candidates.
        guesses: [N] the model's class for each, or zeros where there is no model.
        drawn: The model's class for each of the earlier checks.

    >>> raised_cuts(np.array([0.7, 0.1, 0.4, 0.2]), np.zeros(4, int), np.zeros(0, int), 2)
    Cuts(uniform=0.4, by_guess={})
    """
    if count >= len(numbers):
        return Cuts(1.0, {})
    order = np.argsort(numbers)
    numbers, guesses = numbers[order], guesses[order]
    sizes = np.bincount(guesses, minlength=drawn.max(initial=0) + 1)
    shares = 2 * int(np.count_nonzero(sizes))  # Top-ups take at most half of a draw.
    enough = min(_MOST_TOPPED_UP, (len(drawn) + count) // shares)
    wanted = enough - np.bincount(drawn, minlength=len(sizes))
    wanted = wanted.clip(0, np.minimum(sizes, count // shares))

    # A class's first few candidates are taken in any case, and the others in their order.
    is_wanted = np.zeros(len(numbers), bool)
    for label in np.flatnonzero(wanted):
        is_wanted[np.flatnonzero(guesses == label)[: wanted[label]]] = True
    uniform = float(numbers[~is_wanted][count - is_wanted.sum()])
    by_guess = {}
    for label in np.unique(guesses[is_wanted & (numbers > uniform)]).tolist():
        by_guess[label] = float(np.append(numbers[guesses == label], 1)[wanted[label]])
    return Cuts(uniform, by_guess)


def sample_weights(
    numbers: np.ndarray,
    chances: np.ndarray,
    cut: float,
    is_answered: np.ndarray,
    is_waiting: np.ndarray,
) -> np.ndarray:
    """[N] the inverse of each member's chance, where 1 is usual.

    Someone who stops part of the way down the checks has answered a sample with a lower cut. The
    members beyond that get 0. A check that was skipped on the way keeps its weight.

    Args:
        chances: [N] the highest cut that has applied to each, which is at least `cut`.
        is_answered: [N] for checks. A member that trains is neither answered nor waiting.

    >>> numbers, is_waiting = np.array([0.1, 0.2, 0.3, 0.4]), np.array([0, 1, 0, 1], bool)
    >>> sample_weights(numbers, np.full(4, 0.5), 0.5, ~is_waiting, is_waiting).tolist()
    [1.0, 1.0, 1.0, 0.0]
    """

    def reach(chance: float) -> float:
        last = numbers[(chances == chance) & is_answered].max(initial=0)
        return numbers[(chances == chance) & is_waiting & (numbers > last)].min(initial=chance)

    distinct, places = np.unique(chances, return_inverse=True)
    reached = np.maximum([reach(chance) for chance in distinct], reach(cut))[places]
    return np.where(numbers < reached, reach(cut) / reached, 0)
