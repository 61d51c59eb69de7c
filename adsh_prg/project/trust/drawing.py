"""Draws checks, and records them in the journal, so that their labels count as checks."""

from pathlib import Path

import numpy as np

from adsh_prg.data.dataset import copies_of
from adsh_prg.data.randomness import stream
from adsh_prg.data.splits.lineage import paths_among
from adsh_prg.errors import UserError
from adsh_prg.probe.questions.checks import draw_checks
from adsh_prg.probe.questions.suggest import candidates
from adsh_prg.project.collection import Collection
from adsh_prg.project.labels.current import CurrentLabels
from adsh_prg.project.labels.draft import Draft
from adsh_prg.project.labels.state import DREW_CHECKS, Entry
from adsh_prg.project.trust.earlier_models import EarlierModels


def draw(draft: Draft, collection: Collection, folder: Path, count: int) -> Entry | None:
    """As many as it takes for `count` checks to be waiting for a label."""
    current = draft.current
    if (missing := count - len(current.waiting_checks)) <= 0:
        return None
    positions = np.array([current.photos.positions[name] for name in collection.names])
    rows = _drawable(collection, current, positions, EarlierModels(folder).learnt_paths())
    if not len(rows):
        if current.waiting_checks:
            return None
        raise UserError("checks are drawn from the photos that have no label, and there are none")
    guesses = np.array([collection.guesses[row][0] or "" for row in rows])
    rng = stream(collection.settings.seed, "checks", len(current.checks))
    drawn = draw_checks(guesses, missing, rng)
    for at, weight, is_uniform in zip(*(part.tolist() for part in drawn), strict=True):
        draft.set_photo(int(positions[rows[at]]), check=[weight, is_uniform])
    return draft.finish(DREW_CHECKS, f"draw {len(drawn.positions):,} checks")


def _drawable(
    collection: Collection, current: CurrentLabels, positions: np.ndarray, learnt: set[str]
) -> np.ndarray:
    """One row for each picture that has no label, and whose label no model has seen."""
    if collection.run:
        learnt = learnt | paths_among(collection.run.learnt)
    is_taken = np.isin(positions, [*current.labels, *current.checks])
    is_taken |= np.array([name in learnt for name in collection.names])
    usable = np.flatnonzero(~np.isin(positions, list(current.aside)))
    return candidates(copies_of(collection.dataset.train), np.flatnonzero(is_taken), usable)
