"""The leaderboard as a table and as a plot."""

from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from adsh_prg.reporting.figures import STYLE
from adsh_prg.reporting.table import Spread
from benchmarks.contest import print_table
from benchmarks.leaderboard.entries import ENTRIES, FEW_LABELS, POOLS, PROTOCOLS, REFERENCE
from benchmarks.leaderboard.training import Outcome, words

LOST_BELOW = 0.1  # the recall of a class that counts as never learnt


def scores(outcome: Outcome, protocol: str) -> list[float]:
    return [100 * summary["balanced_accuracy"] for summary in outcome.summaries[protocol]]


def by_seed(outcome: Outcome) -> np.ndarray:
    """The mean over the pools. Runs of one seed share their class order, so seeds pair."""
    return np.mean([scores(outcome, pool) for pool in POOLS], 0)


def ranked(outcomes: dict[str, Outcome]) -> list[str]:
    return sorted(outcomes, key=lambda entry: -by_seed(outcomes[entry]).mean())


def best_of_each_method(outcomes: dict[str, Outcome]) -> list[str]:
    best = dict[str, str]()
    for entry in ranked(outcomes):
        best.setdefault(ENTRIES[entry][0]["method"], entry)
    return list(best.values())


def print_leaderboard(outcomes: dict[str, Outcome]) -> None:
    def row(entry: str) -> list[str]:
        outcome = outcomes[entry]
        gain = Spread((by_seed(outcome) - by_seed(outcomes[REFERENCE])).tolist())
        runs = [summary for runs in outcome.summaries.values() for summary in runs]
        lost = sum(min(summary["per_class_recall"]) < LOST_BELOW for summary in runs)
        return [
            f"`{entry}`",
            *(Spread(scores(outcome, pool)).text() for pool in POOLS),
            f"**{by_seed(outcome).mean():.1f}**",
            f"{gain.mean:+.1f} ({gain.interval_text()})" * (entry != REFERENCE),
            Spread(scores(outcome, FEW_LABELS)).text(),
            f"{lost} of {len(runs)}",
            f"{1e3 / np.median([summary['steps_per_second'] for summary in runs]):.0f}",
            words(outcome.setting).replace(",", ", "),
        ]

    header = ["", *(f"`{pool}`" for pool in POOLS), "mean", f"against `{REFERENCE}`", FEW_LABELS]
    print_table([*header, "lose a class", "ms a step", "setting"], map(row, ranked(outcomes)))


def write_plot(outcomes: dict[str, Outcome], path: Path) -> None:
    names = ranked(outcomes)[::-1]
    with matplotlib.rc_context(STYLE):
        figure = Figure((9.6, 1 + 0.24 * len(names)), layout="constrained")
        panels = figure.subplots(1, len(PROTOCOLS), sharey=True)
        for panel, protocol in zip(panels, PROTOCOLS, strict=True):
            values = np.array([scores(outcomes[name], protocol) for name in names])
            panel.axvline(values[names.index(REFERENCE)].mean(), color="#9aa3ad", linewidth=1)
            panel.hlines(names, values.min(1), values.max(1), alpha=0.4)
            panel.plot(values.mean(1), names, "o", markersize=5)
            panel.set_title(protocol)
        figure.supxlabel("balanced accuracy, %: the mean and the range over seeds", size=10)
        figure.savefig(path, metadata={"Date": None})
