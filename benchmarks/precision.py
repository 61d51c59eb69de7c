"""What an encoder in bfloat16 does to `fit`, also where a model meets float32 features."""

import itertools

import numpy as np
from sklearn.metrics import balanced_accuracy_score

from adsh_prg import Classifier
from adsh_prg.reporting.table import Spread
from benchmarks.contest import print_table
from benchmarks.photo_sets import Photos, draw_task, load_sets, parser_for
from benchmarks.photos import QUICK

DTYPES = ("float32", "bfloat16")
PAIRS = list(itertools.product(DTYPES, DTYPES))  # what a model is fitted on, and what it meets


def guesses_by_pair(photos: dict[str, Photos], seed: int) -> dict[tuple[str, str], np.ndarray]:
    task, guesses = draw_task(photos["float32"], "all", seed), {}
    for fitted in DTYPES:
        model = Classifier(config="frozen", seed=seed, overrides=QUICK)
        model.fit(*task.arrays(photos[fitted]))
        for met in DTYPES:
            guesses[fitted, met] = model.predict(photos[met].features[task.test])
    return guesses


def compare(name: str, photos: dict[str, Photos], seeds: list[int]) -> None:
    exact, rounded = (photos[dtype].features for dtype in DTYPES)
    distances = np.linalg.norm(rounded - exact, axis=1) / np.linalg.norm(exact, axis=1)
    print(f"{name}: the features of {len(exact):,} photos differ by {distances.mean():.1%}\n")
    truth = photos["float32"].labels[photos["float32"].is_test]
    trials, rows = [guesses_by_pair(photos, seed) for seed in seeds], []
    for pair in PAIRS:
        scores = [100 * balanced_accuracy_score(truth, trial[pair]) for trial in trials]
        changed = np.mean([trial[pair] != trial[PAIRS[0]] for trial in trials])
        rows.append([*pair, Spread(scores).text(), f"{changed:.1%}"])
    print_table(["fitted in", "predicts in", "balanced accuracy", "answers that change"], rows)


def main() -> None:
    parser = parser_for(__doc__, "precision")
    parser.add_argument("--per-class", type=int, default=100, help="photos, at most")
    options = parser.parse_args()
    sets = {dtype: load_sets(options, {"dtype": dtype}, options.per_class) for dtype in DTYPES}
    for name in sets["float32"]:
        compare(name, {dtype: sets[dtype][name] for dtype in DTYPES}, options.seeds)


if __name__ == "__main__":
    main()
