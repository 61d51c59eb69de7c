"""The long runs as tables and as curves."""

from pathlib import Path
from typing import NamedTuple, Self

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from adsh_prg.reporting.figures import STYLE
from adsh_prg.reporting.table import Spread
from adsh_prg.runs.folder import Json, RunFolder
from benchmarks.contest import print_table
from benchmarks.long.tasks import ROWS

REFERENCES = ("fixmatch", "fixmatch+prior")


class Run(NamedTuple):
    summary: Json
    log: list[Json]
    arrays: dict[str, np.ndarray]  # the method's, at the last step

    @classmethod
    def read(cls, path: Path) -> Self:
        folder = RunFolder(path)
        return cls(folder.require("summary"), folder.metrics(), folder.read_arrays("arrays"))


Runs = dict[str, list[Run]]  # by row, then by seed


def print_scores(runs: Runs) -> None:
    last = {
        row: np.array([100 * run.summary["balanced_accuracy"] for run in runs[row]]) for row in runs
    }
    references = [row for row in REFERENCES if row in runs]

    def against(row: str, reference: str) -> str:
        if row == reference:
            return ""
        gain = Spread((last[row] - last[reference]).tolist())
        return f"{gain.mean:+.1f}" + (f" ({gain.interval_text()})" if gain.interval else "")

    def cells(row: str) -> list[str]:
        medians = [100 * run.summary["median_of_last_20"]["balanced_accuracy"] for run in runs[row]]
        scores = [Spread(last[row].tolist()).text(), Spread(medians).text()]
        return [f"`{row}`", *scores, *(against(row, reference) for reference in references)]

    header = ["", "last step", "median", *(f"against `{row}`" for row in references)]
    print_table(header, map(cells, runs))


def print_recalls(runs: Runs) -> None:
    first = next(iter(runs.values()))[0].summary
    lines = [["labels", *map(str, first["labeled_counts"])]]
    for row in runs:
        recalls = np.mean([run.summary["per_class_recall"] for run in runs[row]], 0)
        lines.append([f"`{row}`", *(f"{100 * recall:.0f}" for recall in recalls)])
    print_table(["recall", *first["class_names"]], lines)


def print_workings(runs: Runs) -> None:
    """What each method did in its last stretch, which shows whether it was at work at all."""

    def measures(run: Run) -> list[float]:
        last, accepted = run.log[-1], run.arrays["pseudo_label_confusion"]
        return [
            100 * last["mask_rate"],
            100 * np.trace(accepted) / max(1, accepted.sum()),
            min(last.get("threshold", [np.nan])),
            run.arrays["transitions"].sum() if "transitions" in run.arrays else np.nan,
        ]

    lines = []
    for row in runs:
        means = np.mean([measures(run) for run in runs[row]], 0)
        texts = (f"{mean:.{places}f}" for mean, places in zip(means, (0, 0, 2, 0), strict=True))
        lines.append([f"`{row}`", *(text.replace("nan", "") for text in texts)])
    print_table(["", "accepted", "of those right", "lowest threshold", "transitions"], lines)


def write_curves(runs_by_title: dict[str, Runs], path: Path) -> None:
    colors = {row: f"C{number}" for number, row in enumerate(ROWS)}
    with matplotlib.rc_context(STYLE):
        figure = Figure((9.6, 3.8), layout="constrained")
        (panels,) = figure.subplots(1, len(runs_by_title), squeeze=False)
        lines = {}
        for panel, (title, runs) in zip(panels, runs_by_title.items(), strict=True):
            for row in runs:
                steps = [record["step"] for record in runs[row][0].log]
                scores = [[record["balanced_accuracy"] for record in run.log] for run in runs[row]]
                (lines[row],) = panel.plot(steps, 100 * np.mean(scores, 0), color=colors[row])
            panel.set(title=title, xlabel="step")
        panels[0].set_ylabel("balanced accuracy, %")
        figure.legend(lines.values(), lines.keys(), loc="outside upper center", ncols=len(lines))
        figure.savefig(path, metadata={"Date": None})
