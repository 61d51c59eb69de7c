"""Ranks pool examples by how much a label would teach."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from adsh_prg.data.dataset import Rows, first_copies
from adsh_prg.errors import UserError
from adsh_prg.progress import logger, progress_bar
from adsh_prg.spreadsheet import csv_rows
from adsh_prg.training.trained import TrainedRun

MAX_COUNT = 10_000


class Candidates(NamedTuple):
    """The two likeliest classes of each example, the likelier first."""

    classes: np.ndarray  # [N, 2]
    probs: np.ndarray  # [N, 2]

    @classmethod
    def of(cls, batches: Iterable[np.ndarray]) -> "Candidates":
        parts = []
        for probs in batches:
            classes = np.argpartition(-probs, (0, 1))[:, :2].copy()
            parts.append((classes, np.take_along_axis(probs, classes, 1)))
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


def rank(
    candidates: Candidates, label_counts: np.ndarray, transitions: np.ndarray, count: int
) -> list[int]:
    """Picks one example at a time, by doubt × rarity × confusion.

    Doubt is 1 − (p₁ − p₂). Rarity is p₁ / n₁ + p₂ / n₂, where n counts a class's labels and those
    expected from earlier picks, so that the picks spread over the classes. Confusion is 1 plus the
    share of the first class's transitions, in PRG's record, that are to or from the second.
    """
    classes, probs = candidates
    moves = transitions + transitions.T
    shares = moves / np.maximum(moves.sum(1, keepdims=True), 1)
    doubt = np.maximum(1 - probs[:, 0] + probs[:, 1], 1e-7)
    worth = doubt * (1 + shares[classes[:, 0], classes[:, 1]])
    expected, picks = np.maximum(label_counts, 1).astype(float), []
    for _ in range(min(count, len(probs))):
        best = int(np.argmax(worth * (probs / expected[classes]).sum(1)))
        picks.append(best)
        worth[best] = -1
        expected[classes[best]] += probs[best] / probs[best].sum()
    return picks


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

    with progress_bar(len(rows), "image") as bar:
        batches = run.model.probabilities(Rows(train.inputs, rows))
        candidates = Candidates.of((bar.update(len(probs)), probs)[1] for probs in batches)
    # Methods without PRG keep no transitions.
    transitions = run.folder.read_arrays("arrays").get("transitions", np.zeros((num_classes,) * 2))
    label_counts = np.bincount(train.labels[split.labeled], minlength=num_classes)
    return [
        (
            train.names[rows[pick]] if train.names else str(rows[pick]),
            dataset.class_names[candidates.classes[pick, 0]],
            round(float(candidates.probs[pick, 0]), 4),
        )
        for pick in rank(candidates, label_counts, transitions, count)
    ]


def write_suggestions(run: TrainedRun, count: int, output: Path) -> int:
    """The label column is left empty, so that a guess is never taken for a label."""
    rows = suggestions(run, count)
    with csv_rows(output) as write:
        write(["path", "label", "guess", "confidence"])
        for name, guess, confidence in rows:
            write([name, "", guess, confidence])
    return len(rows)
