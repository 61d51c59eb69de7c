"""A sweep's scores as mean ± standard deviation over seeds, in per cent."""

import collections
import statistics
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from scipy.special import stdtrit

from adsh_prg.files import replacing
from adsh_prg.runs.sweep_folder import DEFAULT_REFERENCE, Result
from adsh_prg.spreadsheet import Cell, table_rows

_SCORES = ("accuracy", "geometric_mean", "balanced_accuracy")
_LATEX = str.maketrans(
    {char: f"\\{char}" for char in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"±": r"$\pm$", "<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
)
_MARKDOWN = str.maketrans({char: f"\\{char}" for char in "\\|<>*[]`"})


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


class Row(NamedTuple):
    setting: str
    method: str
    scores: list[Spread]  # in the order of _SCORES
    gain: Spread  # in balanced accuracy, over the reference's run with the same seed and setting
    finished: int
    failed: int
    unfinished: int
    reference: str


def by_line(results: Sequence[Result]) -> dict[tuple[str, str], list[Result]]:
    lines = collections.defaultdict(list)
    for result in results:
        lines[result.entry.setting, result.entry.method].append(result)
    return dict(lines)


def percents(results: Sequence[Result], score: str) -> dict[int, float]:
    """By seed."""
    values = {r.entry.seed: r.summary[score] for r in results if r.summary}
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
        table.append(Row(setting, method, scores, gain, *counts, reference))
    return table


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
    return lines if any(row.setting for row in table) else [line[1:] for line in lines]


def markdown(table: Sequence[Row]) -> str:
    lines = [[cell.translate(_MARKDOWN) for cell in line] for line in cells(table)]
    widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "".join(f"| {' | '.join(map(str.ljust, line, widths))} |\n" for line in lines)


def latex(table: Sequence[Row]) -> str:
    """For the booktabs package."""
    lines = cells(table)
    header, *body = (" & ".join(cell.translate(_LATEX) for cell in line) + r" \\" for line in lines)
    opening = r"\begin{tabular}{" + "l" * (len(lines[0]) - 6) + "rrrrrr}"
    closing = [r"\bottomrule", r"\end{tabular}", ""]
    return "\n".join([opening, r"\toprule", header, r"\midrule", *body, *closing])


def write_files(table: Sequence[Row], folder: Path) -> None:
    for name, text in (("table.md", markdown(table)), ("table.tex", latex(table))):
        with replacing(folder / name) as file:
            file.write(text.encode())
    with table_rows(folder / "table.csv") as write:
        names = (f"{name}_{part}" for name in (*_SCORES, "gain") for part in ("mean", "std"))
        write(["setting", "method", *names, "n", "failed", "unfinished", "gain_low", "gain_high"])
        for row in table:
            values = (value for s in (*row.scores, row.gain) for value in (s.mean, s.std))
            numbers: list[Cell] = ["" if value is None else round(value, 3) for value in values]
            ends: list[Cell] = [round(end, 3) for end in row.gain.interval or ()] or ["", ""]
            counts = row.finished, row.failed, row.unfinished
            write([row.setting, row.method, *numbers, *counts, *ends])
