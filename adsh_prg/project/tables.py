"""The tables that describe a project's own photos."""

from collections.abc import Mapping

from adsh_prg.data.dataset import UNLABELED
from adsh_prg.data.labels.corrections import SET_ASIDE, Correction
from adsh_prg.data.labels.tables import clean
from adsh_prg.errors import UserError
from adsh_prg.project.collection import Collection
from adsh_prg.spreadsheet import Table


def label_table(collection: Collection, corrections: Mapping[str, Correction]) -> Table:
    dataset = collection.dataset
    rows: list[tuple[str, str | None, str | None, float | None]] = []
    each = zip(collection.names, collection.labels.tolist(), collection.guesses, strict=True)
    for path, label, (guess, confidence) in each:
        if label == UNLABELED:
            rows.append((path, guess, guess and "predicted", confidence))
        else:
            source = "reviewed" if clean(path) in corrections else "given"
            rows.append((path, dataset.class_names[label], source, None))
    if dataset.train.names:
        for path in (path for path, reason in dataset.skipped.items() if reason == SET_ASIDE):
            rows.append((path, corrections[clean(path)].label or None, "set_aside", None))
        if dataset.test and dataset.test.names:
            for path, label in zip(dataset.test.names, dataset.test.labels.tolist(), strict=True):
                rows.append((path, dataset.class_names[label], "given", None))
        rows.sort(key=lambda row: row[0])
    columns = zip(*rows, strict=True)
    return dict(zip(("path", "label", "source", "confidence"), columns, strict=True))


def audit_table(collection: Collection) -> Table:
    doubts, classes = collection.doubts(), collection.dataset.class_names
    if not doubts:
        raise UserError("an audit needs labels of two classes")
    return {
        "path": [collection.names[doubt.row] for doubt in doubts],
        "label": [classes[collection.labels[doubt.row]] for doubt in doubts],
        "suggested": [classes[doubt.suggested] for doubt in doubts],
        "score": [doubt.score for doubt in doubts],
    }
