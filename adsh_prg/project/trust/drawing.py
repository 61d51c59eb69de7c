"""Draws checks, and records them in the journal, so that their labels count as checks."""

import dataclasses
from collections.abc import Iterable

import numpy as np

from adsh_prg.data.dataset import Check, Dataset
from adsh_prg.data.folders.survey import Decisions
from adsh_prg.errors import UserError
from adsh_prg.parallel import cluster
from adsh_prg.probe.questions.drawing import raised_cuts
from adsh_prg.progress import logger
from adsh_prg.project.collection import Collection
from adsh_prg.project.labels.draft import Draft
from adsh_prg.project.labels.photos import Photos
from adsh_prg.project.labels.store import LabelStore
from adsh_prg.project.trust.pictures import Pictures
from adsh_prg.runs.journal.state import DREW_CHECKS, SUGGESTED, Entry
from adsh_prg.runs.record import Record


def with_new_checks(
    store: LabelStore, photos: Photos, dataset: Dataset, seed: int, record: Record | None
) -> Dataset:
    """Photos that have joined the folder since the last draw bring their share of checks.

    So do suggestions that were left open for a model before that of the `record`.
    """

    def checks() -> Decisions:
        current = store.current(photos)
        if current.checks and not current.sampling.cut:
            current = store.note(photos, lambda draft: _adopt(draft, dataset, seed))
        if current.sampling.cut:
            current = store.note(photos, lambda draft: _catch_up(draft, dataset, _model_id(record)))
        return dataset.decisions._replace(checks=current.decisions().checks)

    if not dataset.decisions:
        return dataset
    decisions = Decisions.from_json(cluster.on_primary(checks))
    return dataclasses.replace(dataset, decisions=decisions, checks=decisions.checks)


def draw(draft: Draft, collection: Collection, count: int, tops_up: bool = True) -> Entry | None:
    """As many as it takes for `count` checks to be waiting for a label."""
    current = draft.current
    pictures = Pictures(current, collection.dataset, collection.settings.seed)
    model = _model_id(collection.run.record if collection.run else None)
    is_open = {at: pictures.suggested_for(at) == model for at in pictures.unlabeled}
    numbers = {at: number for at, number in pictures.unlabeled.items() if not is_open[at]}
    if not (numbers or current.waiting_checks):
        raise UserError(
            "checks are drawn from the photos that have no label, and there are none"
            + (" besides the open suggestions" if is_open else "")
        )
    cut, chances = current.sampling.cut, dict[int, float]()
    due = sum(number < cut for number in numbers.values())
    candidates = [at for at, number in numbers.items() if number >= cut]
    if (missing := count - len(current.waiting_checks) - due) > 0 and candidates:
        earlier = [at for at in pictures.checks if at in pictures.rows]
        guesses = _guesses(collection, pictures, [*candidates, *earlier]) * tops_up
        own, drawn = np.split(guesses, [len(candidates)])
        cut, by_guess = raised_cuts(np.array([numbers[x] for x in candidates]), own, drawn, missing)
        each = zip([*candidates, *earlier], guesses.tolist(), strict=True)
        chances = {at: by_guess[guess] for at, guess in each if guess in by_guess}
        draft.entry.sample = {"cut": cut, "seed": pictures.seed}

    new = {at: number for at, number in numbers.items() if number < max(cut, chances.get(at, 0))}
    for at, number in new.items():
        draft.set_photo(at, is_check=True, number=number, chance=chances.get(at, 0.0))
    for at in chances.keys() & pictures.checks.keys():
        if current.records[at].number:
            draft.set_photo(at, chance=max(chances[at], current.records[at].chance))
    if asked := sum(is_open[at] and number < cut for at, number in pictures.unlabeled.items()):
        logger.info(
            f"{asked:,} of the open suggestions fall into the sample too, so label those as well. "
            "They still train, and are scored by models that have not seen them."
        )
    return draft.finish(DREW_CHECKS, f"draw {len(new):,} checks")


def note_suggestions(draft: Draft, collection: Collection, rows: Iterable[int]) -> Entry | None:
    """They are not drawn as checks for as long as the model stays."""
    model = _model_id(collection.run.record if collection.run else None)
    for row in rows:
        at = draft.current.photos.positions[collection.names[row]]
        draft.set_photo(at, suggested_for=model)
    return draft.finish(SUGGESTED)


def _model_id(record: Record | None) -> str:
    return record.data[:16] if record and record.has_model else "none"


def _guesses(collection: Collection, pictures: Pictures, positions: list[int]) -> np.ndarray:
    names = [collection.guesses[pictures.rows[at]][0] or "" for at in positions]
    return np.unique(names, return_inverse=True)[1]


def _catch_up(draft: Draft, dataset: Dataset, model: str) -> Entry | None:
    pictures, cut = Pictures(draft.current, dataset), draft.current.sampling.cut
    for at, number in pictures.unlabeled.items():
        if number < cut and pictures.suggested_for(at) != model:
            draft.set_photo(at, is_check=True, number=number)
    return draft.finish(DREW_CHECKS, f"draw {len(draft.entry.photos):,} checks of new photos")


def _adopt(draft: Draft, dataset: Dataset, seed: int) -> Entry | None:
    """Starts the sample from checks that were drawn without it, such as those that a table marks.

    They get numbers below a cut, and the pictures that their draw passed over get numbers above.
    """
    current, pictures = draft.current, Pictures(draft.current, dataset, seed)
    records = {at: current.records[at] for at in pictures.checks}
    brought = {at: Check(*record.brought) for at, record in records.items() if record.brought}
    uniform_count = sum(check.is_uniform for check in brought.values())
    if current.sampling.cut or not uniform_count:
        return None
    passed_over = [*pictures.unlabeled, *(pictures.labeled.keys() & _labeled_since_checks(draft))]
    cut = uniform_count / (len(passed_over) + len(pictures.checks))
    for at, (weight, is_uniform) in brought.items():
        chance, share = min(1.0, cut / weight) if weight else 0.0, pictures.checks[at]
        number = cut * share if is_uniform else cut + ((chance or 1) - cut) * share
        draft.set_photo(at, number=number, chance=chance)
    keys = sorted(current.photos.pictures[at] for at in passed_over)
    draft.entry.sample = {"cut": cut, "seed": pictures.seed, "passed_over": keys}
    return draft.finish(DREW_CHECKS)


def _labeled_since_checks(draft: Draft) -> set[int]:
    """The positions of the photos that were still open when the first check was recorded."""
    entries, current = draft.state.entries, draft.current
    first = next(x for x in entries if any(record.is_check for record in x.photos.values()))
    known_then = draft.state.as_of(first.revision).photos
    return {at for at in current.reviewed if current.numbers[at] not in known_then}
