"""`fit` with class names, beside plain zero-shot and the same features without names. It resumes.

The photo benchmark's splits, in which the names are those of the class folders.
"""

import functools
import itertools
from typing import Any

import numpy as np
from sklearn.metrics import balanced_accuracy_score

from adsh_prg.features.datasets import find_encoders
from adsh_prg.features.texts import TextStore
from adsh_prg.probe.graph import Graph
from adsh_prg.probe.model import fit_probe
from adsh_prg.probe.names import NameScores
from adsh_prg.project.settings import ENCODERS_FOR_NAMES, Settings
from benchmarks import rivals
from benchmarks.contest import print_table
from benchmarks.photo_sets import POOLS, Photos, draw_task, load_sets, parser_for, remembered
from benchmarks.photos import table_rows

ROWS = (
    *("labels and names", "labels alone", "shuffled names", "meaningless names"),
    *("names alone", "zero-shot", "spreading"),
)


def scores_of(
    photos: Photos, texts: TextStore, fields: dict[str, Any], pool: str, seed: int
) -> list[float]:
    """In the order of `ROWS`."""
    task, settings = draw_task(photos, pool, seed), Settings.of(fields)
    (features, labels), test = task.arrays(photos), photos.features[task.test]
    graph = Graph.build(features, np.arange(len(features)), seed, sample_size=len(features))
    names = list(dict.fromkeys(path.parent.name for path in photos.paths))

    def scores_for(words: list[str]) -> NameScores:
        return NameScores.of(texts.of_classes(words), texts.columns, features.shape[1])

    def fitted(count: int, words: list[str] | None) -> np.ndarray:
        options = settings.graph.how_labels_spread, settings.optimizer.weight_decay
        given, scores = np.arange(count), scores_for(words) if words else None
        return fit_probe(graph, given, labels[given], len(names), *options, scores).logits(test)

    shift, count = 1 + seed % (len(names) - 1), len(task.labeled)
    logits = [
        fitted(count, names),
        fitted(count, None),
        fitted(count, names[shift:] + names[:shift]),
        fitted(count, [f"A{number}" for number in range(len(names))]),
        fitted(0, names),
        scores_for(names).logits(test),
        rivals.spreading(features, labels)(test),
    ]
    return [100 * balanced_accuracy_score(photos.labels[task.test], x.argmax(1)) for x in logits]


def main() -> None:
    parser = parser_for(__doc__, "names")
    options = parser.parse_args()
    fields = {"encoder.name": ENCODERS_FOR_NAMES}
    sets = load_sets(options, fields)
    texts, scores = find_encoders(Settings.of(fields)).texts, []
    for seed, name, pool in itertools.product(options.seeds, sets, POOLS):
        key = [options.develop, name, pool, seed]
        measure = functools.partial(scores_of, sets[name], texts, fields, pool, seed)
        scores.append(remembered(options.results, key, measure))
    table = np.reshape(scores, (len(options.seeds), len(sets), len(POOLS), -1))
    header = [" / ".join(POOLS), *sets, "mean", f"against {ROWS[0]}"]
    print_table(header, table_rows(list(ROWS), table))


if __name__ == "__main__":
    main()
