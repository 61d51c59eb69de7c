"""The part of the page's state that follows from one model and one revision of the labels."""

import collections
from pathlib import Path

from adsh_prg.project.labels.current import CurrentLabels
from adsh_prg.review import notices
from adsh_prg.review.snapshot import Snapshot
from adsh_prg.review.taken_model import TakenModel
from adsh_prg.runs.folder import Json

_NOT_IN_MODEL = {"recall": None, "precision": None}


def overview(snapshot: Snapshot, model: TakenModel | None, current: CurrentLabels) -> Json:
    """The `model` is the one that the page has taken, which may be older than the snapshot's."""
    photos, card = snapshot.photos, model.score_card if model else None
    newest_card = snapshot.model.score_card if snapshot.model else None
    unused, open_positions = current.aside | current.checks, snapshot.open_positions(current)
    labels = collections.Counter(x for at, x in current.labels.items() if at not in unused)
    all_labels = collections.Counter(current.labels.values())
    guessed = model.guesses(current).classes[open_positions].tolist() if model else []
    predicted, learnt = collections.Counter(guessed), model.names(current) if model else ()
    scores = card.by_class(current) if card else {}
    waiting = len(current.waiting_checks)

    def of_class(number: int, name: str, key: int | None) -> Json:
        is_awaited = card and (labels[name] or snapshot.collection.texts)
        reason = "not in the model until you retrain" if is_awaited else ""
        if learnt.count(name) > 1:
            reason = "merged since this model"
        return {
            **{"name": name, "number": number, "key": key, "isInModel": name in learnt},
            **{"labels": labels[name], "allLabels": all_labels[name]},
            "predicted": predicted[number],
            **(scores.get(name) or _NOT_IN_MODEL | {"unscored": reason}),
        }

    classes = [of_class(number, x.name, x.key) for number, x in current.classes.items()]
    return {
        "name": Path(snapshot.collection.settings.data.source).name,
        "revision": current.revision,
        "photos": len(photos.for_training),
        "setAside": len(current.aside),
        "heldBack": len(current.held_back),
        "disputed": len(current.disputes),
        "checks": len(current.checks) - waiting,
        "waitingChecks": waiting,
        "drawable": len(set(open_positions.tolist()) - snapshot.like(list(current.checks))),
        "newChecks": card.new_checks(current) if card else 0,
        "advisedChecks": card.advised_checks(current) if card else 0,
        "advice": card.advice(current) if card else [],
        "changes": newest_card.changes(current) if newest_card else labels.total(),
        "hasModel": card is not None,
        "readsText": snapshot.collection.texts is not None,
        "names": card.names if card else "",
        "score": card.headline(current) if card else None,
        "newestScore": newest_card.headline(current) if newest_card else None,
        "classes": sorted(classes, key=lambda entry: entry["name"].casefold()),
        "mixUps": card.mix_ups(current) if card else [],
        "notices": notices.of_labels(snapshot, current),
    }
