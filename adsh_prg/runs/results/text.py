"""A run's data and its scores, as a command prints them."""

from collections.abc import Mapping

import numpy as np

from adsh_prg.data.dataset import Dataset
from adsh_prg.data.splits.checks import CheckSample
from adsh_prg.data.splits.protocols import Split
from adsh_prg.data.splits.strangers import PoolTruth
from adsh_prg.probe.scores import CROSS_VALIDATED, FOLDS_CAVEAT
from adsh_prg.probe.shots import GROUPS
from adsh_prg.runs.results.advice import describe_trust
from adsh_prg.runs.results.scored import scored_examples
from adsh_prg.runs.summary import Summary

_MOST_CLASSES_LISTED, _MOST_ROUNDS_LISTED = 20, 6


def aligned(rows: Mapping[str, object]) -> str:
    return "\n".join(f"{name:<8} {text}" for name, text in rows.items())


def describe_labels(dataset: Dataset, split: Split) -> str:
    given = split.label_counts(dataset)
    counts = [f"{name}: {n}" for name, n in zip(dataset.class_names, given, strict=True)]
    if len(counts) > _MOST_CLASSES_LISTED:
        counts = [f"{min(given)} to {max(given)} per class"]
    return f"{sum(given):,} in {len(given)} classes ({', '.join(counts)})"


def describe_truth(dataset: Dataset, split: Split) -> str:
    """The end of the line on the pool, where there is something to say of its true classes."""
    truth, text = PoolTruth.of(dataset, split), ""
    if truth.known and not truth.is_complete:
        text += f"; the truth is known for only {truth.known:,} without a label"
    if truth.strangers:
        text += f"; {truth.strangers:,} are of no class"
    return text


def describe_scoring(
    dataset: Dataset, split: Split, folds: int = 0, sample: CheckSample | None = None
) -> str:
    name, examples = scored_examples(dataset, split, sample, folds > 0)
    if examples:
        return f"{len(examples.labels):,} {name} examples"
    return f"cross-validation in {folds} folds" if folds else "nothing"


def describe_scores(summary: Summary) -> str:
    """The scores, then recall per class beside the label counts."""
    subject = f"Step {summary.step}" if summary.step else "The model"
    names, advice = describe_names(summary), _advice(summary)
    if summary.balanced_accuracy_interval is None and names:
        return f"\n{names}\nThe model's accuracy is unknown until some photos are checked.{advice}"
    if summary.balanced_accuracy_interval is None:
        return f"{subject}: there is no test set and no held-out label to score on.{advice}"
    low, high = summary.balanced_accuracy_interval
    headline = (
        f"{subject}, on {summary.coverage}: "
        f"accuracy {summary.accuracy:.1%}, balanced accuracy "
        f"{summary.balanced_accuracy:.1%} (95% interval {low:.1%} to {high:.1%}), "
        f"geometric mean {summary.geometric_mean:.1%}"
    )
    if unscored := summary.recalls.count(None):
        headline += f"\nThe scores leave out {unscored} class(es) with no example to score on."
    if groups := shot_rows(summary):
        parts = [f"{name} ({labels} labels) {x} on {basis}" for name, labels, x, basis in groups]
        headline += "\nMean recall by a class's labels:\n  " + "\n  ".join(parts)
    if summary.scored_split == CROSS_VALIDATED:
        headline += f"\n{FOLDS_CAVEAT}"
    if names:
        headline += f"\n{names}"
    table = "\n".join(_class_table(summary))
    return f"\n{headline}\n\n{table}\n{advice}".rstrip()


def shot_rows(summary: Summary) -> list[tuple[str, str, str, str]]:
    """Each scored group's name, labels, accuracy and basis. One alone would say nothing new."""
    rows = []
    for name, group in summary.shot_groups.items():
        scored, classes = group.scored_classes, group.classes
        if scored:
            share = f"{scored:,}" if scored == classes else f"{scored:,} of {classes:,}"
            basis = f"{group.scored_count:,} examples in {share} class(es)"
            rows.append((f"{name}-shot", GROUPS[name], f"{group.accuracy:.1%}", basis))
    return rows if len(rows) > 1 else []


def _advice(summary: Summary) -> str:
    """Each of its lines starts with a line break."""
    lines = describe_trust(summary)
    if len(rounds := summary.rounds[-_MOST_ROUNDS_LISTED:]) > 1:
        points = [f"{x.balanced_accuracy:.1%} with {x.labels:,} labels" for x in rounds]
        lines.insert(0, f"Round by round, on the same examples: {', '.join(points)}.")
    return "".join(f"\n{line}" for line in lines)


def describe_names(summary: Summary) -> str:
    """How far the class names were trusted, or nothing if the model has no use for them."""
    if not (names := summary.names):
        return ""
    if names.balanced_accuracy is None:
        return "The model rests on the class names alone."
    text = (
        f"The class names alone get {names.balanced_accuracy:.0%} of the labels right, "
        f"by class, and so have a weight of {names.trust:.2f} out of 1."
    )
    # Where the names mean nothing, each would be contradicted.
    for name, other in names.contradicted.items() if names.trust else ():
        text += f" The photos labelled {name!r} look more like {other!r}; check that name."
    return text


def _class_table(summary: Summary) -> list[str]:
    """Labels that were chosen give no precision, since their classes' shares are arbitrary."""
    names, counts = summary.class_names, summary.labeled_counts
    confusion, precisions = (np.array(summary.confusion_matrix), summary.per_class_precision)
    intervals = summary.per_class_precision_interval
    rows = [("class", "labels", "precision (95% interval)" if intervals else "precision", "recall")]
    for at in sorted(range(len(names)), key=lambda at: -counts[at]):
        right = confusion[at, at]
        recall = _share(summary.recalls[at], right, confusion[at].sum())
        precision = _share(precisions[at], right, confusion[:, at].sum()) if precisions else ""
        if intervals and (bounds := intervals[at]):
            precision += f"  ({bounds[0]:.0%} to {bounds[1]:.0%})"
        if not confusion[at].any() and summary.recalls[at] is not None:
            recall = f"{summary.recalls[at]:>6.1%}  by folds"
        rows.append((names[at], str(counts[at]), precision, recall))
    name_width = max(len(row[0]) for row in rows)
    width = max(len(row[2]) for row in rows) + 2
    return [
        f"{name:<{name_width}}  {count:>6}  {precision.ljust(width) if precisions else ''}{recall}"
        for name, count, precision, recall in rows
    ]


def _share(value: float | None, right: int, count: int) -> str:
    return "not scored" if value is None else f"{value:>6.1%}  {right:,} of {count:,}"
