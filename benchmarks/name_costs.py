"""Accuracy against time for each choice of encoders, with and without class names. It resumes.

It has the photo benchmark's splits, on a part of each class.
"""

import functools
import itertools
import tempfile
import time
from typing import Any

import numpy as np
from sklearn.metrics import balanced_accuracy_score

from adsh_prg.features.datasets import find_encoders
from adsh_prg.features.texts import TextStore
from adsh_prg.probe.graph import Graph
from adsh_prg.probe.head import fit_head
from adsh_prg.probe.model import Probe, fit_probe
from adsh_prg.probe.names import NameScores, hints_from, judge_names
from adsh_prg.probe.spreading import spread_labels
from adsh_prg.project.settings import ENCODERS_FOR_NAMES, Settings
from benchmarks.contest import print_table
from benchmarks.photo_sets import POOLS, Photos, draw_task, load_sets, parser_for, remembered

_DINOV2, _SIGLIP = "facebook/dinov2-small", "google/siglip2-base-patch16-224"
_SAMPLED, _SAMPLED_SHARE = "DINOv2, and SigLIP on a fifth", 0.2
CHOICES = {  # the encoders, and the side of their images
    "DINOv2": (_DINOV2, 224),
    "both": (ENCODERS_FOR_NAMES, 224),
    "both at 112": (ENCODERS_FOR_NAMES, 112),
    # These two take their features from those of both, so that nothing is embedded again.
    "SigLIP": (ENCODERS_FOR_NAMES, 224),
    _SAMPLED: (ENCODERS_FOR_NAMES, 224),
}
_TIMED_PHOTOS = 24


def scores_of(
    choice: str, photos: Photos, texts: TextStore | None, pool: str, seed: int
) -> list[float]:
    """With names alone, with labels and names, and with labels alone."""
    if texts and choice == "SigLIP":
        photos = photos._replace(features=photos.features[:, texts.columns])
    task, settings = draw_task(photos, pool, seed), Settings.of({})
    (features, labels), test = task.arrays(photos), photos.features[task.test]
    classes, names = list(dict.fromkeys(path.parent.name for path in photos.paths)), None
    if texts:
        names = NameScores.of(texts.of_classes(classes), texts.columns, features.shape[1])
    columns = slice(texts.columns.stop if texts and choice == _SAMPLED else 0, None)
    everything = np.arange(len(features))
    graph = Graph.build(features[:, columns], everything, seed, sample_size=len(features))
    spreading, decay = settings.graph.how_labels_spread, settings.optimizer.weight_decay

    def from_sample(given: np.ndarray, names: NameScores) -> Probe:
        """The names of a few photos join the spreading, and the head never sees SigLIP."""
        drawn = np.random.default_rng(seed).random(len(features)) < _SAMPLED_SHARE
        rows = np.union1d(given, np.flatnonzero(drawn))
        logits = names.logits(features[rows])
        logits -= logits.mean(0) / 2
        trust, nodes = judge_names(logits[given], labels[given]).trust, graph.nodes(given)
        hints = hints_from(logits, given, labels[given], trust)
        hints = hints._replace(positions=rows[hints.positions])
        spread = spread_labels(nodes, given, labels[given], len(classes), spreading, hints)
        vectors = nodes.vectors * len(classes) ** 0.5
        head = fit_head(vectors, spread.labels, spread.weights, len(classes), decay)
        return Probe(graph.scaling, head)

    def score(label_count: int, names: NameScores | None) -> float:
        given = np.arange(label_count)
        if names and choice == _SAMPLED:
            probe = from_sample(given, names)
        else:
            probe = fit_probe(graph, given, labels[given], len(classes), spreading, decay, names)
        guesses = probe.logits(test[:, columns]).argmax(1)
        return 100 * balanced_accuracy_score(photos.labels[task.test], guesses)

    with_names = [score(0, names), score(len(task.labeled), names)] if names else [np.nan] * 2
    return [*with_names, score(len(task.labeled), None)]


def seconds_per_photo(fields: dict[str, Any], photos: Photos) -> float:
    """From the files, with an empty cache, once the encoders are compiled."""
    root, names = photos.paths[0].parent, [path.name for path in photos.paths[:_TIMED_PHOTOS]]
    with tempfile.TemporaryDirectory() as cache:
        encoders = find_encoders(Settings.of(fields | {"data.cache_dir": cache}))
        encoders.of_arrays(np.zeros((1, *encoders.frame.shape), np.uint8))
        start = time.perf_counter()
        encoders.load(root, names, encoders.frame)
        return (time.perf_counter() - start) / len(names)


def main() -> None:
    parser = parser_for(__doc__, "name_costs")
    parser.add_argument("--per-class", type=int, default=50, help="photos, at most")
    options, rows, seconds = parser.parse_args(), [], {}
    for choice, (encoder, side) in CHOICES.items():
        fields = {"encoder.name": encoder, "data.height": side}
        sets = load_sets(options, fields, options.per_class)
        texts, scores = find_encoders(Settings.of(fields)).texts, []
        for seed, name, pool in itertools.product(options.seeds, sets, POOLS):
            key = [options.develop, options.per_class, choice, name, pool, seed]
            measure = functools.partial(scores_of, choice, sets[name], texts, pool, seed)
            scores.append(remembered(options.results, key, measure))
        if choice == _SAMPLED:
            seconds[choice] = seconds["DINOv2"] + _SAMPLED_SHARE * seconds["SigLIP"]
        else:
            timed = {"encoder.name": _SIGLIP} if choice == "SigLIP" else {}
            seconds[choice] = seconds_per_photo(fields | timed, next(iter(sets.values())))
        cells = ["" if np.isnan(mean) else f"{mean:.1f}" for mean in np.mean(scores, axis=0)]
        rows.append([choice, f"{seconds[choice]:.3f}", *cells])
    print_table(["", "seconds a photo", "names alone", "labels and names", "labels alone"], rows)


if __name__ == "__main__":
    main()
