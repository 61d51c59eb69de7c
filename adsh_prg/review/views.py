"""Which photos each view of the page holds, and what their captions say."""

from typing import NamedTuple

from adsh_prg.data.text import clean
from adsh_prg.errors import UserError
from adsh_prg.project.labels.current import CurrentLabels
from adsh_prg.review.snapshot import Snapshot
from adsh_prg.runs.folder import Json


class Place(NamedTuple):
    view: str
    name: str = ""  # of a class, the path of a photo, or what is sought
    other: str = ""  # the class that photos were taken for


def order(snapshot: Snapshot, current: CurrentLabels, place: Place) -> list[int]:
    photos, (view, name, other) = snapshot.photos, place
    usable = [at for at in photos.for_training if at not in current.aside]
    blind = snapshot.like_checks(current) - current.labels.keys()
    taken = blind | current.labels.keys()
    match view:
        case "all":
            return usable
        case "aside":
            return sorted(current.aside)
        case "held":
            return sorted(current.held_back)
        case "disputed":
            return sorted(current.disputes)
        case "checks":
            return current.waiting_checks or sorted(current.checks)
        case "search":
            wanted = clean(name).casefold()
            return [at for at in photos.for_training if wanted in photos.search_keys[at]]
        case "confused":
            card = snapshot.score_card
            paths = card.mistaken(current, name, other) if card else []
            return [photos.positions[path] for path in paths if path in photos.positions]
        case "class":
            numbers = [number for number, x in current.class_names.items() if x == name]
            shown = (at for at in usable if at not in blind)
            members = [at for at in shown if _class_of(snapshot, current, at) == name]
            if snapshot.collection.texts and set(numbers).isdisjoint(snapshot.model_classes):
                # The model does not know the class yet, so its name finds the likely photos.
                words = current.decisions().classes.get(name, name)
                likely = [at for at in snapshot.matching(words) if at not in taken]
                return [at for at in (*members, *likely) if at not in current.aside]
            return snapshot.surest_first(members, numbers)
        case "words":
            ranked = snapshot.matching(name)
        case "similar":
            ranked = snapshot.similar_to(photos.find(name))
            return [at for at in ranked if at not in current.aside or at == ranked[0]]
        case "doubtful":
            ranked = [at for at in snapshot.doubts if _is_still_in_doubt(snapshot, current, at)]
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
        "setAside": at in current.aside,
        "isConfirmed": _is_confirmed(current, at),
        "isTest": at in photos.test,
        "isCheck": at in current.checks,
        "said": current.disputes.get(at, []),
    }


def guess(snapshot: Snapshot, current: CurrentLabels, at: int, view: str) -> Json:
    """A proposal may replace a label, and has no confidence."""
    if view == "doubtful" and at in snapshot.doubts:
        number, score = snapshot.doubts[at]
        return {"guess": current.class_names.get(number, ""), "confidence": None, "doubt": score}
    if view == "held" and at in snapshot.labels.held_back:
        label = current.held_back.get(at, snapshot.labels.held_back[at])
        return {"guess": label, "confidence": None}
    name = current.class_names.get(int(snapshot.guesses[at]), "")
    return {
        "guess": name,
        "confidence": round(float(snapshot.confidences[at]), 4) if name else None,
    }


def _class_of(snapshot: Snapshot, current: CurrentLabels, at: int) -> str:
    return current.labels.get(at) or current.class_names.get(snapshot.guesses[at], "")


def _is_confirmed(current: CurrentLabels, at: int) -> bool:
    return at in current.records and current.records[at].is_confirmed


def _is_still_in_doubt(snapshot: Snapshot, current: CurrentLabels, at: int) -> bool:
    label, proposal = current.labels.get(at), current.class_names.get(snapshot.doubts[at][0])
    then = snapshot.labels.labels.get(at)
    numbers = (number for number, x in snapshot.labels.classes.items() if x.name == then)
    is_unchanged = any(current.class_names.get(number) == label for number in numbers)
    return is_unchanged and proposal not in ("", label) and not _is_confirmed(current, at)
