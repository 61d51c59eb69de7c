"""A sweep's scores as mean ± standard deviation over seeds, in per cent."""

import collections
import statistics
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from scipy.special import stdtrit

from adsh_prg.probe.shots import GROUPS
from adsh_prg.reporting import formats
from adsh_prg.runs.sweep_folder import DEFAULT_REFERENCE, Result
from adsh_prg.spreadsheet import Cell, table_rows

_SCORES = ("accuracy", "geometric_mean", "balanced_accuracy")


class Spread(NamedTuple):
    values: Sequence[float]

    @property
    def mean(self) -> float | None:
        return statistics.fmean(self.values) if self.values else None

    @property
    def std(self) -> float | None:
        return statistics.stdev(self.values) if len(self.values) > 1 else None

    @property
    def interval(self) -> tuple[float, float] | None:
        """Student's 95% interval of the mean."""
        if self.mean is None or self.std is None:
            return None
        reach = stdtrit(len(self.values) - 1, 0.975) * self.std / len(self.values) ** 0.5
        return self.mean - reach, self.mean + reach

    def interval_text(self) -> str:
        return " to ".join(f"{end:+.1f}" for end in self.interval or ())

    def text(self, sign: str = "") -> str:
        mean = "" if self.mean is None else f"{self.mean:{sign}.1f}"
        return mean if self.std is None else f"{mean} ± {self.std:.1f}"

    def numbers(self) -> list[Cell]:
        return ["" if value is None else round(value, 3) for value in (self.mean, self.std)]


class Row(NamedTuple):
    setting: str
    method: str
    scores: list[Spread]  # in the order of _SCORES
    gain: Spread  # in balanced accuracy, over the reference's run with the same seed and setting
    finished: int
    failed: int
    unfinished: int
    reference: str
    shots: list[Spread]  # in the order of GROUPS

    @property
    def balanced_accuracy(self) -> Spread:
        return self.scores[_SCORES.index("balanced_accuracy")]


def by_line(results: Sequence[Result]) -> dict[tuple[str, str], list[Result]]:
    lines = collections.defaultdict(list)
    for result in results:
        lines[result.entry.setting, result.entry.method].append(result)
    return dict(lines)


def percents(results: Sequence[Result], score: str) -> dict[int, float]:
    """By seed."""
    values = {r.entry.seed: getattr(r.summary, score) for r in results if r.summary}
    return {seed: 100 * value for seed, value in values.items() if value is not None}


def rows(results: Sequence[Result], reference: str = DEFAULT_REFERENCE) -> list[Row]:
    lines, table = by_line(results), []
    for (setting, method), runs in lines.items():
        baseline_runs = [] if method == reference else lines.get((setting, reference), [])
        own, baseline = (percents(part, "balanced_accuracy") for part in (runs, baseline_runs))
        finished = sum(run.summary is not None for run in runs)
        failed = sum(run.failure is not None for run in runs)
        scores = [Spread(list(percents(runs, score).values())) for score in _SCORES]
        gain = Spread([own[seed] - baseline[seed] for seed in own if seed in baseline])
        counts = finished, failed, len(runs) - finished - failed
        table.append(Row(setting, method, scores, gain, *counts, reference, _shots(runs)))
    return table


def _shots(runs: Sequence[Result]) -> list[Spread]:
    groups = [run.summary.shot_groups for run in runs if run.summary]
    accuracies = ([of_run[name].accuracy for of_run in groups] for name in GROUPS)
    return [Spread([100 * x for x in values if x is not None]) for values in accuracies]


def shows_shots(table: Sequence[Row]) -> bool:
    """If all classes are in one group, its accuracy is the balanced accuracy."""
    return len({at for row in table for at, group in enumerate(row.shots) if group.values}) > 1


def cells(table: Sequence[Row]) -> list[list[str]]:
    """The header and the rows as text."""
    names = [score.replace("_", " ") for score in _SCORES]
    reference = "FixMatch" if table[0].reference == DEFAULT_REFERENCE else table[0].reference
    lines = [["setting", "method", *names, f"against {reference}", "n", "95% interval"]]
    for row in table:
        missing = {"failed": row.failed, "unfinished": row.unfinished}
        notes = "".join(f", {count} {state}" for state, count in missing.items() if count)
        scores = [*(score.text() for score in row.scores), row.gain.text("+")]
        lines.append(
            [row.setting, row.method, *scores, f"{row.finished}{notes}", row.gain.interval_text()]
        )
    if shows_shots(table):
        lines[0] += [f"{name}-shot" for name in GROUPS]
        for line, row in zip(lines[1:], table, strict=True):
            line += [group.text() for group in row.shots]
    return lines if any(row.setting for row in table) else [line[1:] for line in lines]


def markdown(table: Sequence[Row]) -> str:
    return formats.markdown(cells(table))


def latex(table: Sequence[Row]) -> str:
    return formats.latex(cells(table), name_columns=2 if any(row.setting for row in table) else 1)


def write_files(table: Sequence[Row], folder: Path) -> None:
    formats.write_both(folder, "table", markdown(table), latex(table))
    with table_rows(folder / "table.csv") as write:
        counts = ["n", "failed", "unfinished"]
        header = ["setting", "method", *_columns([*_SCORES, "gain"]), *counts]
        write([*header, "gain_low", "gain_high", *_columns(f"{name}_shot" for name in GROUPS)])
        for row in table:
            line: list[Cell] = [row.setting, row.method]
            line += [number for score in (*row.scores, row.gain) for number in score.numbers()]
            line += [row.finished, row.failed, row.unfinished]
            line += [round(end, 3) for end in row.gain.interval or ()] or ["", ""]
            line += [number for group in row.shots for number in group.numbers()]
            write(line)


def _columns(scores: Iterable[str]) -> list[str]:
    return [f"{score}_{part}" for score in scores for part in ("mean", "std")]
