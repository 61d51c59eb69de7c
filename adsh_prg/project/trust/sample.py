"""Finds the sample that judges a new model: the checks, and the labelled photos that fall in it."""

import numpy as np

from adsh_prg.data.dataset import UNLABELED, Dataset, Examples, groups_of
from adsh_prg.data.splits.checks import CheckSample
from adsh_prg.parallel import cluster
from adsh_prg.probe.questions.drawing import sample_weights
from adsh_prg.project.labels.photos import Photos
from adsh_prg.project.labels.store import LabelStore
from adsh_prg.project.trust.pictures import Pictures
from adsh_prg.runs.folder import Json, RunFolder

_TOLERATED_WAITING = 0.1  # of the checks of photos that have joined; so few count as skipped
_FEWEST_COVERED = 20


def sample_of(
    store: LabelStore, photos: Photos, dataset: Dataset, last_run: RunFolder
) -> CheckSample:
    """It is empty if no check has been drawn. `last_run` says which photos have joined since."""

    def find_members() -> Json:
        if not (store.exists and (current := store.current(photos)).sampling.cut):
            return {key: [] for key in ("positions", "rows", "weights", "is_uniform", "uncovered")}
        covered = last_run.read_arrays("covered_photos").get("pictures")
        return _members(Pictures(current, dataset), set(() if covered is None else covered))

    found = cluster.on_primary(find_members)
    train, positions, rows = dataset.train, found["positions"], np.array(found["rows"], int)
    is_aside = rows < 0
    examples = Examples(
        photos.features[np.array(positions, int)],
        np.where(is_aside, UNLABELED, train.labels[rows]),
        [photos.paths[at] for at in positions],
        np.where(is_aside, -1, groups_of(train)[rows]),
    )
    pictures = np.array([photos.pictures[photos.positions[name]] for name in train.names or ()])
    is_covered = ~np.isin(pictures, found["uncovered"])
    arrays = np.array(found["weights"], float), np.array(found["is_uniform"], bool)
    return CheckSample(examples, rows, *arrays, is_covered, pictures[is_covered])


def _members(pictures: Pictures, covered: set[str]) -> Json:
    current, cut = pictures.current, pictures.current.sampling.cut
    chances = {at: max(cut, current.records[at].chance) for at in pictures.checks}
    every = pictures.checks | pictures.labeled | pictures.unlabeled
    positions = sorted(at for at, number in every.items() if number < chances.get(at, cut))
    numbers = np.array([every[at] for at in positions])
    is_check = np.isin(positions, list(pictures.checks))
    is_waiting = np.isin(positions, current.waiting_checks)

    keys = current.photos.pictures
    present = {keys[at] for at in pictures.rows}
    joined = present - covered if len(present & covered) >= _FEWEST_COVERED else set()
    has_joined = np.array([keys[at] in joined for at in positions], bool)
    if np.sum(has_joined & is_waiting) <= _TOLERATED_WAITING * np.sum(has_joined):
        joined, has_joined = set(), np.zeros(len(positions), bool)

    counts = is_check & ~has_joined
    own_chances = np.array([chances.get(at, cut) for at in positions])
    weights = sample_weights(numbers, own_chances, cut, counts & ~is_waiting, counts & is_waiting)
    return {
        "positions": positions,
        "rows": [pictures.rows.get(at, -1) for at in positions],
        "weights": np.where(has_joined, 0, weights).tolist(),
        "is_uniform": (numbers < cut).tolist(),
        "uncovered": sorted(joined),
    }
