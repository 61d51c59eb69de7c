"""Lists pool examples to label: doubted ones, in turn with typical ones that no label covers."""

import itertools
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from adsh_prg.data.dataset import Rows, first_copies
from adsh_prg.data.randomness import stream
from adsh_prg.errors import UserError
from adsh_prg.inference.ranking import rank, shortlists, uncovered
from adsh_prg.inference.trained import TrainedRun
from adsh_prg.progress import logger, progress_bar
from adsh_prg.spreadsheet import table_rows

MAX_COUNT = 10_000
_SAMPLE, _MOST_TYPICAL = 2048, 256  # the search for typical examples is quadratic in the sample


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

    def probabilities(chosen: np.ndarray) -> Iterator[np.ndarray]:
        with progress_bar(len(chosen), "image") as bar:
            for probs in run.predictor.probabilities(Rows(train.inputs, chosen)):
                bar.update(len(probs))
                yield probs

    label_counts = np.bincount(train.labels[split.labeled], minlength=num_classes)
    doubted = rows[rank(shortlists(probabilities(rows), transitions, count), label_counts)]
    sample = stream(run.config.seed, "suggest").permutation(rows)[:_SAMPLE]
    sampled = np.concatenate(list(probabilities(sample)))
    typical = sample[uncovered(sampled, probabilities(split.labeled), min(count, _MOST_TYPICAL))]
    in_turn = [*np.column_stack([doubted[: len(typical)], typical]).ravel(), *doubted]
    picks = np.array(list(dict.fromkeys(in_turn))[:count])
    guesses = itertools.chain.from_iterable(probabilities(picks))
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
    with table_rows(output) as write:
        write(["path", "label", "guess", "confidence"])
        for name, guess, confidence in rows:
            write([name, "", guess, confidence])
    return len(rows)
