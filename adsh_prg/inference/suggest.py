"""Lists pool examples to label: doubted ones, in turn with typical ones that no label covers."""

import collections
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from adsh_prg.data.dataset import Examples, Rows, first_copies
from adsh_prg.data.randomness import stream
from adsh_prg.errors import UserError
from adsh_prg.features.neighbors import nearest
from adsh_prg.inference.collection import Collection
from adsh_prg.inference.ranking import most_typical, rank, shortlists, uncovered
from adsh_prg.inference.trained import TrainedRun
from adsh_prg.progress import logger, progress_bar
from adsh_prg.spreadsheet import table_rows

MAX_COUNT = 10_000
_SAMPLE, _MOST_TYPICAL = 2048, 256  # the search for typical examples is quadratic in the sample
_FEATURE_SAMPLE = 4096


class Suggestion(NamedTuple):
    path: str  # or the row
    guess: str
    confidence: float | None
    group: str | None  # None where the labels have no groups


def suggestions(run: TrainedRun | Collection, count: int) -> list[Suggestion]:
    """Best first."""
    if count > MAX_COUNT:
        raise UserError(f"--count must be at most {MAX_COUNT:,}")
    if isinstance(run, Collection):
        train, rows = run.dataset.train, worth_labelling(run, count)
        guesses = list(map(run.guess, rows))
    else:
        train, rows, guesses = _by_probabilities(run, count)
    if not len(rows):
        raise UserError("the pool has no unlabelled example")
    if len(rows) < count:
        logger.warning(f"the pool has only {len(rows):,} unlabelled examples")
    return [
        Suggestion(
            train.names[row] if train.names else str(row),
            *guess,
            (train.group_names[row] or "") if train.group_names else None,
        )
        for row, guess in zip(rows, guesses, strict=True)
    ]


def write_suggestions(run: TrainedRun | Collection, count: int, output: Path) -> int:
    """The label column is left empty, so that a guess is never taken for a label."""
    rows = suggestions(run, count)
    group_column = [run.config.data.group_column or "group"] * (rows[0].group is not None)
    with table_rows(output) as write:
        write(["path", "label", "guess", "confidence", *group_column])
        for name, guess, confidence, group in rows:
            write([name, "", guess, confidence or "", *[group or ""] * len(group_column)])
    return len(rows)


def worth_labelling(collection: Collection, count: int) -> list[int]:
    """By the features themselves, so it needs no model and no label."""
    graph, labeled = collection.graph, collection.labeled
    rows = _candidates(collection.dataset.train, labeled, np.arange(len(collection.labels)))
    shuffled = stream(collection.config.seed, "suggest").permutation(rows)
    sample = graph.directions(shuffled[:_FEATURE_SAMPLE])
    covered = np.zeros(len(sample), np.float32)
    if len(labeled):
        covered = np.maximum(
            1 - nearest(sample, graph.directions(labeled), 1).distances[:, 0] / 2, 0
        )
    typical = shuffled[most_typical(sample @ sample.T, covered, count)]
    if not (collection.predictor and len(rows)):
        return _in_turn(typical, shuffled[len(sample) :], 0)[:count]
    given = collections.Counter(np.take(collection.dataset.class_names, collection.labels[labeled]))
    counts = np.array([given[name] for name in collection.predictor.class_names])
    lists = shortlists([collection.probabilities[rows]], np.zeros((len(counts),) * 2), count)
    return _in_turn(typical, rows[rank(lists, counts)], count)[:count]


def _by_probabilities(
    run: TrainedRun, count: int
) -> tuple[Examples, list[int], list[tuple[str, float | None]]]:
    dataset, split = run.data()
    train, num_classes = dataset.train, len(dataset.class_names)
    rows = _candidates(train, split.labeled, split.pool)
    if not len(rows):
        return train, [], []
    # Methods without PRG keep no transitions.
    transitions = run.folder.read_arrays("arrays").get("transitions", np.zeros((num_classes,) * 2))

    def probabilities(chosen: np.ndarray) -> Iterator[np.ndarray]:
        with progress_bar(len(chosen), "image") as bar:
            for probs in run.predictor.probabilities(Rows(train.inputs, chosen)):
                bar.update(len(probs))
                yield probs

    label_counts = np.array(split.label_counts(dataset))
    doubted = rows[rank(shortlists(probabilities(rows), transitions, count), label_counts)]
    sample = stream(run.config.seed, "suggest").permutation(rows)[:_SAMPLE]
    sampled = np.concatenate(list(probabilities(sample)))
    typical = sample[uncovered(sampled, probabilities(split.labeled), min(count, _MOST_TYPICAL))]
    picks = _in_turn(doubted, typical, len(typical))[:count]
    guesses = itertools.chain.from_iterable(probabilities(np.array(picks)))
    names = dataset.class_names
    return train, picks, [(names[int(p.argmax())], round(float(p.max()), 4)) for p in guesses]


def _candidates(train: Examples, labeled: np.ndarray, pool: np.ndarray) -> np.ndarray:
    """Nobody should be asked to label one picture twice."""
    rows = np.setdiff1d(pool, labeled)
    return rows[first_copies(train.inputs, np.concatenate([labeled, rows]))[rows] == rows]


def _in_turn(first: np.ndarray, second: np.ndarray, turns: int) -> list[int]:
    """One of each for so many `turns`, then the rest of both, without repeats."""
    mixed = itertools.chain.from_iterable(zip(first[:turns], second, strict=False))
    return list(map(int, dict.fromkeys([*mixed, *first, *second])))
