"""The part of the page's state that follows from one model and one revision of the labels."""

import collections

import numpy as np

from adsh_prg.project.labels.current import CurrentLabels
from adsh_prg.review.snapshot import Snapshot
from adsh_prg.runs.folder import Json

_NOT_IN_MODEL = {"recall": None, "precision": None}


def overview(snapshot: Snapshot, current: CurrentLabels) -> Json:
    photos, card = snapshot.photos, snapshot.score_card
    unused = current.aside | current.checks
    used = (label for at, label in current.labels.items() if at not in unused)
    checks = collections.Counter(current.labels.get(at) for at in current.checks)
    labeled_checks = len(current.checks) - len(current.waiting_checks)
    labels, predicted = collections.Counter(used), _predicted_counts(snapshot, current)
    learnt = {current.class_names.get(number) for number in snapshot.model_classes}
    scores = card.by_class(current) if card else {}

    def of_class(number: int, name: str, key: int | None) -> Json:
        counts = {"labels": labels[name], "checks": checks[name], "predicted": predicted[name]}
        reason = (
            "not in the model until you retrain"
            if card and (labels[name] or snapshot.collection.texts)
            else ""
        )
        score = scores.get(name) or _NOT_IN_MODEL | {"unscored": reason}
        counts["isInModel"] = name in learnt
        return {"name": name, "number": number, "key": key, **counts, **score}

    classes = [of_class(number, x.name, x.key) for number, x in current.classes.items()]
    return {
        "name": photos.root.name,
        "revision": current.revision,
        "photos": len(photos.for_training),
        "setAside": len(current.aside),
        "heldBack": len(current.held_back),
        "disputed": len(current.disputes),
        "checks": labeled_checks,
        "waitingChecks": len(current.waiting_checks),
        "advice": card.advice(labeled_checks) if card else [],
        "changes": card.changes(current) if card else labels.total(),
        "hasModel": card is not None,
        "readsText": snapshot.collection.texts is not None,
        "names": card.names if card else "",
        "score": card.headline() if card else None,
        "classes": sorted(classes, key=lambda entry: entry["name"].casefold()),
        "mixUps": card.mix_ups(current) if card else [],
    }


def _predicted_counts(snapshot: Snapshot, current: CurrentLabels) -> collections.Counter[str]:
    """Of the photos that have no label."""
    is_open = np.zeros(len(snapshot.guesses), bool)
    is_open[snapshot.photos.for_training] = True
    is_open[[*current.labels, *current.aside, *snapshot.like_checks(current)]] = False
    counts: collections.Counter[str] = collections.Counter()
    for number, count in zip(
        *np.unique(snapshot.guesses[is_open], return_counts=True), strict=True
    ):
        counts[current.class_names.get(number, "")] += int(count)
    return counts
