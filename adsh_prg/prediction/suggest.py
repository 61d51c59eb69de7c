"""Ranks pool examples by how much a label would teach."""

import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from adsh_prg.data.dataset import Rows, first_copies
from adsh_prg.errors import UserError
from adsh_prg.progress import logger, progress_bar
from adsh_prg.spreadsheet import csv_rows
from adsh_prg.training.trained import TrainedRun

MAX_COUNT = 10_000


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


def suggestions(run: TrainedRun, count: int) -> list[tuple[str, str, float]]:
    """The path (or row), the model's guess and its confidence, best first."""
    if count > MAX_COUNT:
        raise UserError(f"--count must be at most {MAX_COUNT:,}")
    dataset, split = run.data()
    train, num_classes = dataset.train, len(dataset.class_names)
    rows = np.setdiff1d(split.pool, split.labeled)
    # Nobody should be asked to label one picture twice.
    rows = rows[first_copies(train.inputs, np.concatenate([split.labeled, rows]))[rows] == rows]
    if not len(rows):
        raise UserError("the pool has no unlabelled example")
    if len(rows) < count:
        logger.warning(f"the pool has only {len(rows):,} unlabelled examples")

    # Methods without PRG keep no transitions.
    transitions = run.folder.read_arrays("arrays").get("transitions", np.zeros((num_classes,) * 2))
    with progress_bar(len(rows), "image") as bar:
        batches = run.model.probabilities(Rows(train.inputs, rows))
        counted = ((bar.update(len(probs)), probs)[1] for probs in batches)
        lists = shortlists(counted, transitions, count)
    picks = rows[rank(lists, np.bincount(train.labels[split.labeled], minlength=num_classes))]
    guesses = itertools.chain.from_iterable(run.model.probabilities(Rows(train.inputs, picks)))
    return [
        (
            train.names[row] if train.names else str(row),
            dataset.class_names[int(probs.argmax())],
            round(float(probs.max()), 4),
        )
        for row, probs in zip(picks.tolist(), guesses, strict=True)
    ]


def write_suggestions(run: TrainedRun, count: int, output: Path) -> int:
    """The label column is left empty, so that a guess is never taken for a label."""
    rows = suggestions(run, count)
    with csv_rows(output) as write:
        write(["path", "label", "guess", "confidence"])
        for name, guess, confidence in rows:
            write([name, "", guess, confidence])
    return len(rows)
