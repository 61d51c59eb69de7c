"""Intervals and promises against a known truth, in each way in which checks can go wrong.

python -m benchmarks.trust.simulation [--seed=0] [--trials=500]
"""

import argparse
import functools
import itertools
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from adsh_prg.data.dataset import UNLABELED
from adsh_prg.probe.questions.promise import highest_threshold, lowest_cutoff
from adsh_prg.probe.scores import CHECK, balanced_interval, interval, scores
from adsh_prg.runs.results.sheet import weighted_confusion
from adsh_prg.runs.results.unseen import SampleAnswers
from benchmarks.contest import print_table
from benchmarks.trust.sampling import Sampler

_SHARES, _MARGINS = (
    np.array([0.66, 0.3, 0.04]),
    np.array([3.0, 2.6, 1.8]),
)  # The rare class is weak.
_FOLDER, _BATCH, _CHECKS, _POPULATION = 800, 400, 320, 60_000
_BATCH_MARGIN = 0.5  # of the usual one, while the model stays as sure
_PRECISION, _RECALL, _SKIPPED = 0.95, 0.9, 0.15

Answers = tuple[np.ndarray, np.ndarray]  # true classes, and the model's probabilities


class Situation(NamedTuple):
    labels_first: bool = False  # The most doubted half is labelled before any check is drawn.
    eight_draws: bool = False
    batch: str = ""  # joins afterwards, and its checks are "labelled" or "waiting"
    skips_hard: bool = False  # The most doubted checks are left empty.

    def __str__(self) -> str:
        words = "labels first", "eight draws", f"a batch, {self.batch}", "hard ones skipped"
        return "; ".join(itertools.compress(words, self)) or "plain"


SITUATIONS = [
    Situation(*each)
    for each in itertools.product(
        [False, True], [False, True], ["", "labelled", "waiting"], [False, True]
    )
]


def simulated(
    rng: np.random.Generator, count: int, shares: np.ndarray = _SHARES, margin: float = 1.0
) -> Answers:
    """A model that is calibrated at the usual margin."""
    truth, margins = rng.choice(len(shares), count, p=shares), _MARGINS[-len(shares) :]
    evidence = margin * np.diag(margins)[truth] + rng.normal(size=(count, len(shares)))
    return truth, softmax(margins * evidence - margins**2 / 2 + np.log(shares) / 2, axis=1)


def folder_with_batch(rng: np.random.Generator, scale: int = 1) -> Answers:
    parts = simulated(rng, scale * _FOLDER), simulated(rng, scale * _BATCH, margin=_BATCH_MARGIN)
    truth, probabilities = map(np.concatenate, zip(*parts, strict=True))
    return truth, probabilities


@functools.cache
def population(has_batch: bool) -> Answers:
    rng = np.random.default_rng(2**31)
    return (
        folder_with_batch(rng, _POPULATION // _FOLDER) if has_batch else simulated(rng, _POPULATION)
    )


def checked(situation: Situation, rng: np.random.Generator) -> SampleAnswers:
    truth, probabilities = folder_with_batch(rng)
    guesses, confidences = probabilities.argmax(1), probabilities.max(1)
    is_first, sampler = np.arange(len(truth)) < _FOLDER, Sampler(len(truth), rng)
    is_open, count = is_first.copy(), _CHECKS
    if situation.labels_first:
        is_open, count = is_open & (confidences > np.median(confidences[is_first])), count // 2
    draws = 8 if situation.eight_draws else 1
    for _ in range(draws):
        sampler.draw(is_open, guesses, count // draws)
    if situation.batch:
        sampler.catch_up(~is_first)

    is_waiting = np.zeros(len(truth), bool)
    if situation.skips_hard:
        is_waiting = sampler.is_check & (
            confidences < np.quantile(confidences[sampler.is_check], _SKIPPED)
        )
    is_covered = is_first | (situation.batch == "labelled")
    rows, weights, is_uniform = sampler.members(is_covered, is_waiting)
    waiting = np.flatnonzero(sampler.is_check & ~is_covered)
    labels = np.where(is_waiting | ~is_covered, UNLABELED, truth)
    rows = np.concatenate([rows, waiting])
    weights, is_uniform = (
        np.pad(weights, (0, len(waiting))),
        np.pad(is_uniform, (0, len(waiting)), constant_values=True),
    )
    return SampleAnswers(
        np.array(CHECK), probabilities[rows], labels[rows], weights, rows, is_uniform
    )


def judged(situation: Situation, trials: int, seed: int) -> dict[str, float]:
    """The score is judged on the photos that it claims to cover, and the promises on all."""
    truth, probabilities = population(situation.batch == "labelled")
    recalls = np.bincount(truth, probabilities.argmax(1) == truth) / np.bincount(truth)
    precision = np.mean(truth[probabilities.argmax(1) == 2] == 2)
    truth, probabilities = population(bool(situation.batch))
    confidences, is_right = probabilities.max(1), probabilities.argmax(1) == truth
    rng, found = np.random.default_rng(seed), []
    for _ in range(trials):
        answers = checked(situation, rng)
        guesses, uniform = answers.scored.probabilities.argmax(1), answers.uniform
        low, high = answers.sample.interval(guesses == answers.sample.labels)
        skipped = answers.skipped.probabilities.argmax(1)
        least, most = answers.sample.precision_intervals(guesses, skipped)[2] or (0, 1)
        cutoff = lowest_cutoff(*answers.unseen[1:], _PRECISION) or np.inf
        own = (uniform.probabilities[uniform.labels == x, 1] for x in (1, UNLABELED))
        threshold = highest_threshold(*own, _RECALL) or 0
        accepted = is_right[confidences >= cutoff]
        said = scores(weighted_confusion(answers))["per_class_recall"]
        found.append(
            {
                "interval covers": low <= recalls.mean() <= high,
                "its width": high - low,
                "precision's covers": least <= precision <= most,
                "precision broken": accepted.sum() < _PRECISION * len(accepted),
                "accepted": len(accepted) / len(truth),
                "recall broken": np.mean(probabilities[truth == 1, 1] >= threshold) < _RECALL,
                "recall's bias": np.array(said, float) - recalls,
            }
        )
    means = {name: np.nanmean([each[name] for each in found], axis=0) for name in found[0]}
    return means | {"recall's bias": max(means["recall's bias"], key=abs)}


def promised_recall(share: float, checks: int, trials: int, seed: int) -> dict[str, float]:
    """For a class with this share, against one other."""
    rng, shares, found = np.random.default_rng(seed), np.array([1 - share, share]), []
    truth, probabilities = simulated(rng, _POPULATION, shares)
    members = probabilities[truth == 1, 1]
    for _ in range(trials):
        labels, answers = simulated(rng, checks, shares)
        if (
            threshold := highest_threshold(answers[labels == 1, 1], np.zeros(0), _RECALL)
        ) is not None:
            found.append(
                [np.mean(members >= threshold) < _RECALL, np.mean(probabilities[:, 1] >= threshold)]
            )
    broken, flagged = np.mean(found, axis=0)
    best = np.mean(probabilities[:, 1] >= np.quantile(members, 1 - _RECALL))
    return {"promised": len(found) / trials, "broken": broken, "flagged": flagged, "best": best}


def interval_on_test_set(
    counts: np.ndarray, recalls: np.ndarray, trials: int, seed: int
) -> dict[str, float]:
    """Its width is compared with Wilson's interval, which suits equal classes."""
    measured = np.random.default_rng(seed).binomial(counts, recalls, (trials, len(counts))) / counts
    low, high = np.transpose([balanced_interval(each, counts) for each in measured])
    worth = len(counts) ** 2 / np.sum(1 / counts)
    plain = np.mean([np.diff(interval(each.mean(), worth)) for each in measured])
    covers = np.mean((low <= recalls.mean()) & (recalls.mean() <= high))
    return {"covers": covers, "times as wide": np.mean(high - low) / plain}


TEST_SETS = {
    "nine of 100 at 0.99, one of 5 at 0.5": (
        np.array([100] * 9 + [5]),
        np.array([0.99] * 9 + [0.5]),
    ),
    "1,000 to 10, at 0.99 to 0.5": (
        np.geomspace(1000, 10, 10).astype(int),
        np.linspace(0.99, 0.5, 10),
    ),
    "ten of 15 at 0.85": (np.full(10, 15), np.full(10, 0.85)),
    "two of 75 at 0.95": (np.full(2, 75), np.full(2, 0.95)),
    "100 of 4 at 0.6": (np.full(100, 4), np.full(100, 0.6)),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="those from 100 are for development")
    parser.add_argument("--trials", type=int, default=500)
    options = parser.parse_args()
    amount = options.trials, options.seed
    recall_tasks = [(0.05, 600), (0.05, 1500), (0.3, 150), (0.3, 400)]
    for table in (
        {str(situation): judged(situation, *amount) for situation in SITUATIONS},
        {f"{x:.0%} of {n} checks": promised_recall(x, n, *amount) for x, n in recall_tasks},
        {name: interval_on_test_set(*task, *amount) for name, task in TEST_SETS.items()},
    ):
        rows = [[name, *(f"{x:.3f}" for x in row.values())] for name, row in table.items()]
        print_table(["", *next(iter(table.values()))], rows)


if __name__ == "__main__":
    main()
