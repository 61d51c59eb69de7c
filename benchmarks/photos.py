"""`fit` beside its rivals, its parts and every method, on three photo sets. It resumes."""

import argparse
import functools
import itertools
from typing import Any

import numpy as np
from PIL import Image, ImageStat
from sklearn.metrics import balanced_accuracy_score

from adsh_prg import Classifier
from adsh_prg.config import load_config
from adsh_prg.methods import BUNDLED
from benchmarks.contest import print_table
from benchmarks.photo_sets import POOLS, Photos, Task, draw_task, load_sets, parser_for, remembered
from benchmarks.rivals import RIVALS

SETTINGS: dict[str, dict[str, Any]] = {
    "fit": {},
    "no whitening": {"graph.whitening": 0},
    "no spreading": {"graph.spreading": 0},
    "adsh_prg, no spreading": {"graph.spreading": 0, "method": "adsh_prg"},
    **{name: {"method": name} for name in BUNDLED if name != load_config("frozen").method},
}
# None of these changes a prediction's class. Streaming lets all splits share one program.
QUICK = {"folds": 0, "report": False, "device_budget_gb": 0}
_BRIGHT_AND_DARK = (30, 10)  # labels


def score(row: str, photos: Photos, task: Task, seed: int) -> float:
    features, labels = task.arrays(photos)
    if row in RIVALS:
        model = RIVALS[row](features, labels)
    else:
        classifier = Classifier(config="frozen", seed=seed, overrides=QUICK | SETTINGS[row])
        model = classifier.fit(features, labels).predict_proba
    guesses = model(photos.features[task.test]).argmax(1)
    return 100 * balanced_accuracy_score(photos.labels[task.test], guesses)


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


def measure(options: argparse.Namespace, sets: dict[str, Photos], pools: list[str]) -> np.ndarray:
    """[seeds, sets, pools, rows]."""
    scores = []
    for seed, name, pool, row in itertools.product(options.seeds, sets, pools, options.rows):
        photos = sets[name]
        task = draw_across(photos, seed) if options.across else draw_task(photos, pool, seed)
        run = functools.partial(score, row, photos, task, seed)
        scores.append(remembered(options.results, [options.develop, name, pool, seed, row], run))
    return np.reshape(scores, (len(options.seeds), len(sets), len(pools), -1))


def main() -> None:
    parser = parser_for(__doc__, "photos")
    parser.add_argument("--rows", nargs="+", default=[*SETTINGS, *RIVALS])
    parser.add_argument("--across", action="store_true", help="label by brightness instead")
    options = parser.parse_args()
    sets, pools = load_sets(options), ["across"] if options.across else list(POOLS)
    if options.across:
        sets = {name: by_brightness(photos) for name, photos in sets.items()}
    scores, rows = measure(options, sets, pools), []
    for at, row in enumerate(options.rows):
        cells = [" / ".join(f"{x:.1f}" for x in cell) for cell in scores[..., at].mean(0)]
        # The pools of one seed share their labels, and so are not independent.
        paired = (scores[..., at] - scores[..., 0]).mean(2).ravel()
        error = paired.std(ddof=len(paired) > 1) / len(paired) ** 0.5
        difference = f"{paired.mean():+.1f} ± {error:.1f}" * bool(at)
        rows.append([row, *cells, f"{scores[..., at].mean():.1f}", difference])
    print_table([" / ".join(pools), *sets, "mean", f"against {options.rows[0]}"], rows)


if __name__ == "__main__":
    main()
