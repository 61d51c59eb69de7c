"""The report of a sweep: its table, and the methods' curves and recalls overlaid."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from adsh_prg.probe import shots
from adsh_prg.reporting import comparison, figures, table
from adsh_prg.reporting.page import Section, write_page
from adsh_prg.runs.summary import Summary
from adsh_prg.runs.sweep_folder import Result, SweepFolder


def write(path: Path) -> Path:
    sweep = SweepFolder(path)
    results = sweep.results()
    finished = sum(result.summary is not None for result in results)
    lead = f"{finished} of {len(results)} runs have finished."
    return write_page(path, f"Sweep {path.resolve().name}", lead, _sections(sweep, results))


def _sections(sweep: SweepFolder, results: Sequence[Result]) -> Iterator[Section]:
    rows = table.rows(results, sweep.reference)
    text = (
        "In per cent at the last step, as mean ± standard deviation over n seeds. The difference "
        "from the reference row is in balanced accuracy, paired by seed, as is its interval."
    )
    if table.shows_shots(rows):
        text += f" {shots.DEFINITION}"
    yield Section("Scores", text, table=table.cells(rows))
    if any(row.setting for row in rows):
        text = "Balanced accuracy. Each setting's highest mean is bold, however small its lead."
        yield Section("Methods by setting", text, table=comparison.cells(rows))
    if failures := [(result.entry.folder, result.failure) for result in results if result.failure]:
        yield Section("Failed runs", table=[("run", "reason"), *failures])

    lines = table.by_line(results)
    for number, setting in enumerate(dict.fromkeys(setting for setting, _ in lines), 1):
        methods = {method: runs for (own, method), runs in lines.items() if own == setting}
        where, suffix = (f" ({setting})", f"-{number}") if setting else ("", "")
        curves = {method: _curve(sweep, runs) for method, runs in methods.items()}
        if curves := {method: curve for method, curve in curves.items() if curve[0]}:
            figure = figures.curves({"balanced accuracy": curves})
            text = "The mean over seeds, within a band from the lowest to the highest."
            yield Section(f"Learning curves{where}", text, (f"curves{suffix}", figure))
        scored = {
            method: summaries
            for method, runs in methods.items()
            if (summaries := [r.summary for r in runs if r.summary and r.summary.scored_split])
        }
        if scored:
            text = (
                "The mean over seeds, from the class with the most labels to that with the fewest."
            )
            yield Section(f"Recall per class{where}", text, (f"recall{suffix}", _recall(scored)))


def _curve(sweep: SweepFolder, runs: Sequence[Result]) -> figures.Curve:
    """Over the finished runs, or while there is none over the steps that the others share."""
    shown = [run for run in runs if run.summary] or [run for run in runs if not run.failure]
    logs = (sweep.run(run.entry).metrics() for run in shown)
    series = [{r["step"]: r["balanced_accuracy"] for r in log if "accuracy" in r} for log in logs]
    series = [values for values in series if values]
    steps = sorted(set.intersection(*map(set, series))) if series else []
    return steps, np.array([[values[step] for step in steps] for values in series])


def _recall(summaries: Mapping[str, Sequence[Summary]]) -> Figure:
    def ranked(summary: Summary, key: str) -> list:
        order = np.argsort(-np.array(summary.labeled_counts), kind="stable")
        return [getattr(summary, key)[label] for label in order]

    everything = [summary for runs in summaries.values() for summary in runs]
    names = ranked(everything[0], "class_names")
    if any(ranked(summary, "class_names") != names for summary in everything):
        names = [f"#{rank}" for rank in range(1, len(names) + 1)]  # The seeds shuffle the classes.
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # an unscored class
        recalls = {
            method: np.nanmean(np.array([ranked(s, "per_class_recall") for s in runs], float), 0)
            for method, runs in summaries.items()
        }
    counts, confusion = (ranked(everything[0], k) for k in ("labeled_counts", "confusion_matrix"))
    return figures.recall(names, counts, recalls, np.sum(confusion, 1))
