"""Which photos each view of the page holds, and what their captions say."""

from typing import NamedTuple

import numpy as np

from adsh_prg.errors import UserError
from adsh_prg.project.labels.current import CurrentLabels
from adsh_prg.review import search
from adsh_prg.review.snapshot import Doubt, Snapshot
from adsh_prg.review.taken_model import Guesses, TakenModel
from adsh_prg.runs.folder import Json


class Place(NamedTuple):
    view: str
    name: str = ""  # of a class, the path of a photo, or what is sought
    other: str = ""  # the class that photos were taken for


def order(snapshot: Snapshot, current: CurrentLabels, place: Place) -> list[int]:
    photos, (view, name, other) = snapshot.photos, place
    taken = snapshot.like(list(current.checks)) | current.labels.keys()
    match view:
        case "mixups":  # a list of pairs of classes
            return []
        case "aside":
            return sorted(current.aside)
        case "held":
            return sorted(current.held_back)
        case "disputed":
            return sorted(current.disputes)
        case "checks":
            return current.waiting_checks or sorted(current.checks)
        case "search":
            return search.named(photos, name)
        case "confused":
            paths = (
                snapshot.model.score_card.mistaken(current, name, other) if snapshot.model else []
            )
            return [photos.positions[path] for path in paths if path in photos.positions]
        case "similar":
            ranked = snapshot.similar_to(photos.find(name))
            return [at for at in ranked if at not in current.aside or at == ranked[0]]
        case "all":
            ranked = photos.for_training
        case "class":
            ranked = _members(snapshot, current, name)
            if is_found_by_name(snapshot, snapshot.model, current, name):
                words = current.decisions().classes.get(name, name)
                ranked += [at for at in snapshot.matching(words) if at not in taken]
        case "words":
            ranked = snapshot.matching(name)
        case "doubtful":
            ranked = [at for at, x in snapshot.doubts.items() if is_in_doubt(current, at, x)]
        case "next":
            ranked = [at for at in snapshot.next if at not in taken]
        case "unfamiliar":
            ranked = [at for at in snapshot.unfamiliar if at not in taken]
        case _:
            raise UserError(f"there is no view {view!r}")
    return [at for at in ranked if at not in current.aside]


def describe(current: CurrentLabels, at: int) -> Json:
    photos = current.photos
    label = current.labels.get(at, "")
    if at in photos.test:
        label = current.renames.get(photos.test[at], photos.test[at])
    return {
        "path": photos.paths[at],
        "label": label,
        "classNumber": current.class_numbers.get(label),
        "setAside": at in current.aside,
        "wasAside": at in current.was_aside,
        "isConfirmed": _is_confirmed(current, at),
        "isTest": at in photos.test,
        "isCheck": at in current.checks,
        "said": current.disputes.get(at, []),
    }


def guess(current: CurrentLabels, guesses: Guesses, at: int) -> Json:
    name = current.class_names.get(int(guesses.classes[at]), "")
    confidence = round(float(guesses.confidences[at]), 4) if name else None
    return proposal(current, name) | {"confidence": confidence}


def proposal(current: CurrentLabels, name: str) -> Json:
    """It has no confidence, and may replace a label."""
    return {"guess": name, "guessNumber": current.class_numbers.get(name), "confidence": None}


def is_found_by_name(
    snapshot: Snapshot, model: TakenModel | None, current: CurrentLabels, name: str
) -> bool:
    """Whether the model does not know that class yet, so that its name finds the likely photos."""
    is_learnt = model is not None and name in model.names(current)
    return name in current.class_numbers and bool(snapshot.collection.texts) and not is_learnt


def is_in_doubt(current: CurrentLabels, at: int, doubt: Doubt) -> bool:
    label, proposed = current.labels.get(at), current.class_names.get(doubt.proposal)
    is_unchanged = label is not None and label == current.class_names.get(doubt.label)
    is_settled = _is_confirmed(current, at) or at in current.aside
    return is_unchanged and proposed not in ("", label) and not is_settled


def _members(snapshot: Snapshot, current: CurrentLabels, name: str) -> list[int]:
    """Those that are labelled or predicted so, from the surest."""
    usable, model = set(snapshot.photos.for_training), snapshot.model
    labeled = sorted(at for at, label in current.labels.items() if label == name and at in usable)
    run = model.run(current) if model else None
    if not (model and run and name in run.predictor.class_names):
        return labeled
    others = snapshot.open_positions(current)
    predicted = others[model.guesses(current).classes[others] == current.class_numbers[name]]
    members, column = np.union1d(labeled, predicted).astype(int), run.class_numbers()[name]
    batches = run.predictor.probabilities(snapshot.photos.features[members])
    certainty = np.concatenate([[], *(batch[:, column] for batch in batches)])
    return members[np.argsort(-certainty, kind="stable")].tolist()


def _is_confirmed(current: CurrentLabels, at: int) -> bool:
    return at in current.records and current.records[at].is_confirmed
