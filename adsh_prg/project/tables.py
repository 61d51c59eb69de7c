"""The tables that describe a project's own photos."""

from adsh_prg.data.dataset import UNLABELED
from adsh_prg.data.labels.own_rows import (
    AS_WRITTEN,
    CHECK,
    DISPUTED,
    GIVEN,
    PREDICTED,
    REVIEWED,
    SET_ASIDE,
    SOURCE,
)
from adsh_prg.errors import UserError
from adsh_prg.project.collection import Collection
from adsh_prg.project.labels.current import CurrentLabels
from adsh_prg.spreadsheet import Table


def label_table(collection: Collection, current: CurrentLabels | None) -> Table:
    dataset = collection.dataset
    paths = current.photos.paths if current else []
    reviewed = {paths[at] for at in current.reviewed} if current else set()
    disputed = {paths[at] for at in current.disputes} if current else set()
    rows: list[tuple[str, str | None, str | None, float | None]] = []
    each = zip(collection.names, collection.known_labels.tolist(), collection.guesses, strict=True)
    # The photos of a class that people disagree on keep their label, though it does not train.
    untrained = {paths[at]: label for at, label in current.labels.items()} if current else {}
    for path, label, (guess, confidence) in each:
        name = None if label == UNLABELED else dataset.class_names[label]
        if not name and current and untrained.get(path) in current.disputed_classes:
            name = untrained[path]
        if path in disputed:
            rows.append((path, None, DISPUTED, None))
        elif path in dataset.checks:
            rows.append((path, name, CHECK, None))
        elif name is None:
            rows.append((path, guess, PREDICTED if guess else None, confidence))
        else:
            rows.append((path, name, REVIEWED if path in reviewed else GIVEN, None))
    if current:
        rows += [(paths[at], current.labels.get(at), SET_ASIDE, None) for at in current.aside]
        for at, text in current.photos.test.items():
            rows.append((paths[at], current.renames.get(text, text), GIVEN, None))
        rows.sort(key=lambda row: row[0])
    columns = zip(*rows, strict=True)
    table: Table = dict(zip(("path", "label", SOURCE, "confidence"), columns, strict=True))
    return table | {AS_WRITTEN: table["label"]}


def audit_table(collection: Collection) -> Table:
    doubts, dataset = collection.doubts(), collection.dataset
    classes = dataset.class_names
    if not doubts and not dataset.descriptions:  # With names alone, there is no label to doubt.
        raise UserError("an audit needs labels of two classes")
    return {
        "path": [collection.names[doubt.row] for doubt in doubts],
        "label": [classes[collection.labels[doubt.row]] for doubt in doubts],
        "suggested": [classes[doubt.suggested] for doubt in doubts],
        "score": [doubt.score for doubt in doubts],
    }


def similar_table(collection: Collection, path: str, count: int) -> Table:
    photos = collection.require_photos()
    at = photos.find(path)
    if count < 1 or not photos.is_readable[at]:
        raise UserError(
            f"similar needs a readable photo and a count above 0, not {path} and {count}"
        )
    order, cosines = collection.similar_to(photos.features[at])
    ranked = zip(order[: count + 1].tolist(), cosines.tolist(), strict=False)
    others = [(row, cosine) for row, cosine in ranked if collection.names[row] != photos.paths[at]]
    return {
        "path": [collection.names[row] for row, _ in others[:count]],
        "score": [cosine for _, cosine in others[:count]],
    }


def search_table(collection: Collection, words: str, count: int) -> Table:
    if count < 1:
        raise UserError(f"search needs a count above 0, not {count}")
    order, cosines = collection.matching(words)
    return {
        "path": [collection.names[row] for row in order[:count]],
        "score": cosines[:count].tolist(),
    }
