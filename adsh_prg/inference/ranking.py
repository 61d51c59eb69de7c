"""Two views of how much a label would teach."""

import functools
import heapq
import itertools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np


class Shortlists(NamedTuple):
    """For each class, the examples that are most in doubt between it and a rival, best first."""

    examples: np.ndarray  # [length, K]
    worth: np.ndarray  # [length, K]


def shortlists(batches: Iterable[np.ndarray], transitions: np.ndarray, length: int) -> Shortlists:
    """An example's worth for class k is doubt × confusion.

    Doubt is p_k (1 − p_k). Confusion is 1 plus the share of k's transitions, in PRG's record, that
    are to or from the example's likeliest other class. Each class has a list of its own, so that
    one which the model has stopped predicting still gets its most promising examples.
    """
    moves = transitions + transitions.T
    shares = moves / np.maximum(moves.sum(1, keepdims=True), 1)
    classes, seen = np.arange(len(moves)), 0
    best = Shortlists(np.zeros((0, len(classes)), int), np.zeros((0, len(classes))))
    for probs in _joined(batches, length):
        first, second = np.argpartition(-probs, (0, 1))[:, :2].T[..., None]
        rivals = np.where(classes == first, second, first)
        worth = np.vstack([best.worth, probs * (1 - probs) * (1 + shares[classes, rivals])])
        examples = np.vstack([best.examples, seen + np.indices(probs.shape)[0]])
        order = np.argsort(-worth, axis=0, kind="stable")[:length]
        best = Shortlists(*(np.take_along_axis(part, order, 0) for part in (examples, worth)))
        seen += len(probs)
    return best


def _joined(batches: Iterable[np.ndarray], rows: int) -> Iterator[np.ndarray]:
    """Batches of at least `rows`, so that a long list is not sorted again for a few newcomers."""
    remaining = iter(batches)
    for batch in remaining:
        yield np.concatenate([batch, *itertools.islice(remaining, rows // len(batch))])


def rank(lists: Shortlists, label_counts: np.ndarray) -> list[int]:
    """Each pick serves the class with the fewest labels, counting its earlier picks."""
    queues = [iter(column) for column in lists.examples.T]
    counts, picks = np.array(label_counts), dict[int, None]()
    for _ in range(len(lists.examples)):
        rarest = counts.argmin()
        picks[next(int(example) for example in queues[rarest] if example not in picks)] = None
        counts[rarest] += 1
    return list(picks)


def uncovered(sample: np.ndarray, labeled: Iterable[np.ndarray], count: int) -> list[int]:
    """`most_typical`, for probabilities: `sample` is [S, K]."""
    directions = _directions(sample)
    nearest = functools.reduce(
        np.maximum, ((_directions(probs) @ directions.T).max(0) for probs in labeled)
    )
    return most_typical(directions @ directions.T, nearest, count)


def most_typical(similarity: np.ndarray, nearest: np.ndarray, count: int) -> list[int]:
    """The members of a sample that stand for the most examples unlike any labelled one.

    Doubt misses a cluster that is confidently wrong. Each pick here is the example that raises
    the sample's total similarity to its `nearest` label most (greedy facility location).
    """
    # Gains only fall, so a member whose fresh gain still tops the heap is the best.
    heap, picks = [(-np.inf, member) for member in range(len(similarity))], list[int]()
    while heap and len(picks) < count:
        _, member = heapq.heappop(heap)
        entry = -float(np.maximum(similarity[member] - nearest, 0).sum()), member
        if heap and entry > heap[0]:
            heapq.heappush(heap, entry)
        else:
            picks.append(member)
            nearest = np.maximum(nearest, similarity[member])
    return picks


def _directions(probs: np.ndarray) -> np.ndarray:
    """Centred logits of unit length."""
    logits = np.log(probs + 1e-30)
    logits -= logits.mean(1, keepdims=True)
    return logits / (np.linalg.norm(logits, axis=1, keepdims=True) + 1e-30)
