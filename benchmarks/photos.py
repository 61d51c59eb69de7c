"""`fit` beside its rivals, its parts and the trainer, on three photo sets. It resumes."""

import argparse
import functools
import itertools
from typing import Any

import numpy as np
from PIL import Image, ImageStat
from sklearn.metrics import balanced_accuracy_score, f1_score

from adsh_prg import Classifier
from adsh_prg.config.loading import bundled_configs
from benchmarks.contest import print_table
from benchmarks.photo_sets import (
    POOLS,
    Photos,
    Task,
    draw_rare,
    draw_task,
    load_sets,
    parser_for,
    remembered,
)
from benchmarks.rivals import RIVALS

SETTINGS: dict[str, dict[str, Any]] = {
    "fit": {},
    "no whitening": {"graph.whitening": 0},
    "equal masses": {"graph.rare_classes": False},
    "no spreading": {"graph.spreading": 0},
}
# These rows are `train --config=frozen`, with a linear network on the same features.
TRAINED = ("supervised", "fixmatch", "adsh_prg")
QUICK = {"folds": 0, "report": False}  # Neither changes a prediction's class.
_FROZEN_CONFIG = str(bundled_configs()["frozen"])  # By its name, it would mean `fit`.
_STREAMED = {"device_budget_gb": 0, "report": False}  # The trainer then compiles only once.
_BRIGHT_AND_DARK = (30, 10)  # labels


def score(row: str, photos: Photos, task: Task, seed: int) -> list[float]:
    """Balanced accuracy on the test set, and macro F1 on the unlabelled pool."""
    features, labels = task.arrays(photos)
    if row in RIVALS:
        model = RIVALS[row](features, labels)
    elif row in TRAINED:
        classifier = Classifier(row, seed=seed, overrides=_STREAMED, config=_FROZEN_CONFIG)
        model = classifier.fit(features, labels).predict_proba
    else:
        classifier = Classifier(config="frozen", seed=seed, overrides=QUICK | SETTINGS[row])
        model = classifier.fit(features, labels).predict_proba
    guesses = model(photos.features[task.test]).argmax(1)
    pool = task.train[len(task.labeled) :]
    pool_guesses = model(photos.features[pool]).argmax(1)
    return [
        100 * balanced_accuracy_score(photos.labels[task.test], guesses),
        100 * f1_score(photos.labels[pool], pool_guesses, average="macro"),
    ]


def by_brightness(photos: Photos) -> Photos:
    """Labels that cut across the clusters: the brighter and the darker half of each class."""
    levels = np.array([ImageStat.Stat(Image.open(x).convert("L")).mean[0] for x in photos.paths])
    medians = [np.median(levels[photos.labels == k]) for k in range(photos.labels.max() + 1)]
    return photos._replace(labels=(levels > np.take(medians, photos.labels)).astype(int))


def draw_across(photos: Photos, seed: int) -> Task:
    rng = np.random.default_rng(seed)
    rows = rng.permutation(np.flatnonzero(~photos.is_test))
    each = zip(rng.permutation(2), _BRIGHT_AND_DARK, strict=True)
    labeled = np.concatenate([rows[photos.labels[rows] == k][:count] for k, count in each])
    train = np.concatenate([labeled, np.setdiff1d(rows, labeled)])
    return Task(labeled, train, np.flatnonzero(photos.is_test))


def draw_tasks(photos: Photos, pool: str, seed: int) -> list[Task]:
    if pool == "across":
        return [draw_across(photos, seed)]
    if pool == "rare":
        return [draw_rare(photos, rare, seed) for rare in np.unique(photos.labels)]
    return [draw_task(photos, pool, seed)]


def mean_score(row: str, photos: Photos, pool: str, seed: int) -> list[float]:
    scores = [score(row, photos, task, seed) for task in draw_tasks(photos, pool, seed)]
    return np.mean(scores, axis=0).tolist()


def measure(options: argparse.Namespace, sets: dict[str, Photos], pools: list[str]) -> np.ndarray:
    """[seeds, sets, pools, rows, 2]."""
    scores = []
    for seed, name, pool, row in itertools.product(options.seeds, sets, pools, options.rows):
        run = functools.partial(mean_score, row, sets[name], pool, seed)
        scores.append(remembered(options.results, [options.develop, name, pool, seed, row], run))
    return np.reshape(scores, (len(options.seeds), len(sets), len(pools), -1, 2))


def table_rows(names: list[str], scores: np.ndarray) -> list[list[str]]:
    """`scores` is [seeds, sets, pools, rows]."""
    rows = []
    for at, name in enumerate(names):
        cells = [" / ".join(f"{x:.1f}" for x in cell) for cell in scores[..., at].mean(0)]
        # The pools of one seed share their labels, and so are not independent.
        paired = (scores[..., at] - scores[..., 0]).mean(2).ravel()
        error = paired.std(ddof=len(paired) > 1) / len(paired) ** 0.5
        difference = f"{paired.mean():+.1f} ± {error:.1f}" if at else ""
        rows.append([name, *cells, f"{scores[..., at].mean():.1f}", difference])
    return rows


def main() -> None:
    parser = parser_for(__doc__, "photos")
    parser.add_argument("--rows", nargs="+", default=[*SETTINGS, *TRAINED, *RIVALS])
    task = parser.add_mutually_exclusive_group()
    task.add_argument("--across", action="store_true", help="label by brightness instead")
    task.add_argument("--rare", action="store_true", help="cut each class in turn to 12 photos")
    options = parser.parse_args()
    sets, pools = load_sets(options), ["rare"] if options.rare else list(POOLS)
    if options.across:
        sets, pools = {name: by_brightness(photos) for name, photos in sets.items()}, ["across"]
    scores = measure(options, sets, pools)
    for at, measured in enumerate(["Balanced accuracy", "Macro F1 on the pool"]):
        print(f"{measured}:\n")
        header = [" / ".join(pools), *sets, "mean", f"against {options.rows[0]}"]
        print_table(header, table_rows(options.rows, scores[..., at]))


if __name__ == "__main__":
    main()
