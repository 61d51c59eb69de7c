"""How far a project's scores, promises and rankings can be trusted. It resumes.

It needs the extras `dev` and `rivals`.
"""

import functools
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmarks.contest import print_table
from benchmarks.photo_sets import Photos, load_sets, parser_for, remembered
from benchmarks.trust import checks, copies, counts, questions
from benchmarks.trust.trial import Figures, Trial

PARTS: tuple[Callable[[Trial], Figures], ...] = (
    *(checks.rounds, checks.promise, copies.planted, copies.conveyor, copies.drift),
    *(questions.audit, questions.unseen, questions.strays, questions.model, questions.suggest),
    *(counts.counts, counts.two_classes, copies.turned),
)


def measured(
    part: Callable[[Trial], Figures], sets: dict[str, Photos], name: str, seed: int
) -> dict[str, list[float]]:
    others = [photos for other, photos in sets.items() if other != name]
    with tempfile.TemporaryDirectory() as scratch:
        figures = part(Trial(sets[name], seed, Path(scratch), others))
    return {figure: np.array(value, float).ravel().tolist() for figure, value in figures.items()}


def main() -> None:
    parts = {part.__name__: part for part in PARTS}
    parser = parser_for(__doc__, "trust")
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    options = parser.parse_args()
    sets, rows = load_sets(options), []
    for part in options.parts:
        found: dict[str, dict[str, list[float]]] = {}  # by figure and set
        for name in sets:
            for seed in options.seeds:
                measure = functools.partial(measured, parts[part], sets, name, seed)
                figures = remembered(options.results, [options.develop, name, seed, part], measure)
                for figure, values in figures.items():
                    found.setdefault(figure, {}).setdefault(name, []).extend(values)
        for figure, by_set in found.items():
            every = np.concatenate(list(by_set.values()))
            means = [
                f"{np.mean(x):.3f}" if len(x) else ""
                for x in (*(by_set.get(name, []) for name in sets), every)
            ]
            rows.append([figure, *means, str(len(every))])
    print_table(["", *sets, "mean", "trials"], rows)


if __name__ == "__main__":
    main()
