"""The table of examples to label next."""

from collections.abc import Iterator

import numpy as np

from adsh_prg.data.dataset import Examples, Rows, copies_of
from adsh_prg.errors import UserError
from adsh_prg.inference.predictor import Predictor
from adsh_prg.inference.trained import TrainedRun
from adsh_prg.probe.questions import suggest
from adsh_prg.progress import logger, progress_bar
from adsh_prg.spreadsheet import Table

MAX_COUNT = 10_000


def check_count(count: int) -> None:
    if not 1 <= count <= MAX_COUNT:
        raise UserError(f"the count of suggestions must be from 1 to {MAX_COUNT:,}, not {count}")


def suggest_for_network(run: TrainedRun, count: int) -> Table:
    dataset, split = run.data()
    train, picks = dataset.train, []

    def probabilities(chosen: np.ndarray) -> Iterator[np.ndarray]:
        with progress_bar(len(chosen), "image") as bar:
            for probs in run.predictor.probabilities(Rows(train.inputs, chosen)):
                bar.update(len(probs))
                yield probs

    rows = suggest.candidates(copies_of(train), split.labeled, split.pool)
    if len(rows):
        transitions = run.folder.read_arrays("arrays").get("transitions")
        model = suggest.Model(probabilities, np.array(split.label_counts(dataset)), transitions)
        picks = suggest.by_probabilities(
            rows, split.labeled, model, count, run.record.fields["seed"]
        )
    group_column = run.record.inputs.data.group_column
    return suggestion_table(train, picks, count, run.predictor, group_column)


def suggestion_table(
    train: Examples, rows: list[int], wanted: int, predictor: Predictor | None, group_column: str
) -> Table:
    """The label column is left empty, so that a guess is never taken for a label."""
    if not rows:
        raise UserError("the pool has no unlabelled example")
    if len(rows) < wanted:
        logger.warning(f"the pool has only {len(rows):,} unlabelled examples")
    empty = [None] * len(rows)
    paths = [train.names[row] if train.names else str(row) for row in rows]
    table: Table = {"path": paths, "label": empty, "guess": empty, "confidence": empty}
    if predictor:
        classes, confidences = predictor.guesses(Rows(train.inputs, np.array(rows)))
        table["guess"] = [predictor.class_names[at] for at in classes]
        table["confidence"] = confidences.tolist()
    if train.group_names:
        table[group_column or "group"] = [train.group_names[row] for row in rows]
    return table
