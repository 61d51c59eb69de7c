"""`count` with 150 checks, against counting the predictions."""

import dataclasses

import numpy as np

from adsh_prg.data.splits.lineage import content_mark
from adsh_prg.inference.batches import classified_array
from adsh_prg.inference.count import count_table
from benchmarks.trust.checks import Labeller
from benchmarks.trust.trial import Figures, Trial

_CHECKS, _DRAWS, _FURTHER_LABELS = 150, 2, 40
_HARD_CLASS = "plastic"  # of TrashNet


def counts(trial: Trial) -> Figures:
    return _miscounted(trial, "")


def two_classes(trial: Trial) -> Figures:
    """One hard class against the rest."""
    is_member = np.array([path.parent.name == _HARD_CLASS for path in trial.photos.paths])
    if not is_member.any():
        return {}
    photos = trial.photos._replace(labels=is_member.astype(int))
    return _miscounted(dataclasses.replace(trial, photos=photos), "two classes, ")


def _miscounted(trial: Trial, prefix: str) -> Figures:
    labeller, photos, rng = Labeller(trial), trial.photos, np.random.default_rng(trial.seed)
    labeller.label_suggestions(labeller.fit(folds=0), _FURTHER_LABELS)
    unchecked, found = labeller.fit(folds=0), dict[str, list[float]]()
    new, truth = photos.features[photos.is_test], photos.labels[photos.is_test]
    for number in range(_DRAWS):
        labeller.draw_checks(unchecked, _CHECKS, number)
        run, skewed = labeller.fit(), skewed_rows(truth, rng)
        labels = np.array([*labeller.dataset.class_names, ""])[labeller.dataset.train.labels]
        own = dict(zip(map(content_mark, labeller.features), labels.tolist(), strict=True))
        for name, (features, classes) in {
            "the folder": (labeller.features, labeller.truth),
            "a new batch": (new, truth),
            "a skewed batch": (new[skewed], truth[skewed]),
        }.items():
            table = count_table(run, classified_array(run.predictor, name, features), own)
            true = np.bincount(classes, minlength=len(table["count"]))
            guessed = np.bincount(run.predictor.guesses(features)[0], minlength=len(true))
            figures = {
                "count errs by": np.abs(table["count"] - true).sum() / (2 * len(classes)),
                "the predictions err by": np.abs(guessed - true).sum() / (2 * len(classes)),
                "coverage": np.mean((table["low"] <= true) & (true <= table["high"])),
            }
            for figure, value in figures.items():
                found.setdefault(f"{prefix}{name}: {figure}", []).append(value)
    return dict(found)


def skewed_rows(truth: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """As many as allow 20 to 1, over the classes in a random order."""
    wanted = rng.permutation(20 ** -np.linspace(0, 1, truth.max() + 1))
    wanted = np.round(wanted * (np.bincount(truth) / wanted).min()).astype(int)
    return np.concatenate(
        [rng.permutation(np.flatnonzero(truth == k))[:n] for k, n in enumerate(wanted)]
    )
