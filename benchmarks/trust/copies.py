"""Planted near copies, and a batch that has gone dim."""

import numpy as np
from PIL import Image

from adsh_prg.features.contents import file_digest, looks
from adsh_prg.inference.drift import sign_of_drift
from adsh_prg.inference.unknown import Unknown
from adsh_prg.probe.questions.duplicates import near_copies
from adsh_prg.probe.questions.same_picture import same_pictures
from benchmarks.photo_sets import draw_task
from benchmarks.trust import altered
from benchmarks.trust.altered import altered_features, dimmed, near_copy, on_a_conveyor
from benchmarks.trust.trial import Figures, Trial

_COPIED, _DIMMED, _BATCH, _BATCHES = 120, 70, 50, 10
_FRAMES = 40
_FIRST_DEVELOPMENT_SEED = 100


def _chosen_rows(trial: Trial) -> tuple[np.ndarray, np.ndarray, int]:
    """To copy, and to dim, with their seed. All seeds of a kind share them, to embed fewer."""
    seed = _FIRST_DEVELOPMENT_SEED if trial.seed >= _FIRST_DEVELOPMENT_SEED else 0
    rng, is_test = np.random.default_rng(seed), trial.photos.is_test
    copied = rng.choice(np.flatnonzero(~is_test), _COPIED, replace=False)
    return copied, rng.choice(np.flatnonzero(is_test), _DIMMED, replace=False), seed


def planted(trial: Trial) -> Figures:
    """Half of the copied photos have a label, which their copies have too."""
    photos, (copied, _, seed) = trial.photos, _chosen_rows(trial)
    rows = np.concatenate([copied, np.setdiff1d(np.flatnonzero(~photos.is_test), copied)])
    copies = altered_features(photos.paths[copied], near_copy, seed)
    features = np.concatenate([photos.features[rows], copies])
    truth = photos.labels[np.concatenate([rows, copied])]
    labeled = np.random.default_rng(trial.seed).choice(_COPIED, _COPIED // 2, replace=False)
    is_labeled = np.isin(np.arange(len(truth)), [*labeled, *(len(rows) + labeled)])
    labels = np.where(is_labeled, truth, -1)

    dataset = trial.dataset(features, labels)
    numbers = dataset.train.copies
    groups = [truth[numbers == x] for x in np.flatnonzero(np.bincount(numbers) > 1)]
    runs = trial.fit(features[: len(rows)], labels[: len(rows)], 5), trial.fit_to(dataset, 5)
    before, after = (run.folder.require("summary")["balanced_accuracy"] for run in runs)
    return {
        "planted copies that join their originals": np.mean(
            numbers[:_COPIED] == numbers[len(rows) :]
        ),
        "groups that join different classes": np.mean([len(set(x)) > 1 for x in groups]),
        "groups": len(groups),
        "the largest group": max(map(len, groups)),
        "the copies move the score by": after - before,
        "the copies move the score by, either way": abs(after - before),
    }


def conveyor(trial: Trial) -> Figures:
    """Distinct photos of one part, among a set's own."""
    photos, (rows, _, seed) = trial.photos, _chosen_rows(trial)
    frames = altered_features(np.repeat(photos.paths[rows[:1]], _FRAMES), on_a_conveyor, seed)
    numbers = near_copies(np.concatenate([frames, photos.features]))[:_FRAMES]
    return {"photos of one part that are taken for copies": np.bincount(numbers)[numbers] > 1}


def turned(trial: Trial) -> Figures:
    """Copies among look-alikes on a conveyor, and among a set's own photos, by their looks."""
    photos, (rows, _, _), found = trial.photos, _chosen_rows(trial), {}
    rng, frames = np.random.default_rng(trial.seed), []
    for number in range(_FRAMES + _COPIED):
        frames.append(trial.scratch / f"frame{number}.jpg")
        on_a_conveyor(Image.open(photos.paths[rows[0]]).convert("RGB"), rng, frames[-1])
    for kind, originals in {"look-alikes": frames, "photos": list(photos.paths[rows])}.items():
        for alter in (altered.resized, altered.turned):
            files = [trial.scratch / f"{kind}{alter.__name__}{n}.jpg" for n in range(_FRAMES)]
            for original, file in zip(originals, files, strict=False):
                alter(Image.open(original).convert("RGB"), rng, file)
            paths = [*files, *originals]
            numbers = same_pictures(looks(trial.scratch, paths, list(map(file_digest, paths)), ()))
            copies, own = np.split(numbers, [_FRAMES])
            found[f"{alter.__name__} copies found among {kind}"] = copies == own[:_FRAMES]
        found[f"{kind} that their looks take for copies"] = np.bincount(own)[own] > 1
    return found


def drift(trial: Trial) -> Figures:
    photos, (_, rows, seed) = trial.photos, _chosen_rows(trial)
    run = trial.fit(*draw_task(photos, "all", trial.seed).arrays(photos))
    unknown, rng = Unknown.of(run.folder), np.random.default_rng(trial.seed)

    def warnings(features: np.ndarray) -> list[bool]:
        batches = (rng.choice(features, _BATCH, replace=False) for _ in range(_BATCHES))
        return [bool(sign_of_drift(unknown, run.predictor, batch)) for batch in batches]

    clean, classes = photos.features[photos.is_test], photos.labels[photos.is_test]
    return {
        "warned of: a dimmed and blurred batch": warnings(
            altered_features(photos.paths[rows], dimmed, seed)
        ),
        "warned of: a clean batch": warnings(clean),
        "warned of: a clean batch of one class": [
            np.mean(warnings(clean[classes == label]))
            for label in np.flatnonzero(np.bincount(classes) >= _BATCH)
        ],
    }
