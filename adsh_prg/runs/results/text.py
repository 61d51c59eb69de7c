"""A run's data and its scores, as a command prints them."""

from collections.abc import Mapping

from adsh_prg.config.datasets import scored_examples
from adsh_prg.data.dataset import Dataset
from adsh_prg.data.splits.protocols import Split
from adsh_prg.probe.scores import CROSS_VALIDATED, FOLDS_CAVEAT, coverage
from adsh_prg.runs.folder import Json

_MOST_CLASSES_LISTED = 20


def aligned(rows: Mapping[str, object]) -> str:
    return "\n".join(f"{name:<8} {text}" for name, text in rows.items())


def describe_labels(dataset: Dataset, split: Split) -> str:
    given = split.label_counts(dataset)
    counts = [f"{name}: {n}" for name, n in zip(dataset.class_names, given, strict=True)]
    if len(counts) > _MOST_CLASSES_LISTED:
        counts = [f"{min(given)} to {max(given)} per class"]
    return f"{sum(given):,} in {len(given)} classes ({', '.join(counts)})"


def describe_scoring(dataset: Dataset, split: Split, folds: int) -> str:
    name, examples = scored_examples(dataset, split)
    if examples:
        return f"{len(examples.labels):,} {name} examples"
    return f"cross-validation in {folds} folds" if folds else "nothing"


def describe_scores(summary: Json) -> str:
    """The scores, then recall per class beside the label counts."""
    subject = f"Step {summary['step']}" if summary["step"] else "The model"
    names = describe_names(summary)
    if summary["scored_split"] is None and names:
        return (
            f"\n{names}\nThe model's accuracy is unknown until some photos are checked: give two "
            "labels or more to each class, or score it with evaluate --on."
        )
    if summary["scored_split"] is None:
        return f"{subject}: there is no test set and no held-out label to score on."
    low, high = summary["balanced_accuracy_interval"]
    headline = (
        f"{subject}, on {coverage(summary)}: "
        f"accuracy {summary['accuracy']:.1%}, balanced accuracy "
        f"{summary['balanced_accuracy']:.1%} (95% interval {low:.1%} to {high:.1%}), "
        f"geometric mean {summary['geometric_mean']:.1%}"
    )
    if unscored := summary["per_class_recall"].count(None):
        headline += f"\nThe scores leave out {unscored} class(es) with no example to score on."
    if summary["scored_split"] == CROSS_VALIDATED:
        headline += f"\n{FOLDS_CAVEAT}"
    if names:
        headline += f"\n{names}"
    return "\n".join(["", headline, "", *_recall_table(summary)])


def describe_names(summary: Json) -> str:
    """How far the class names were trusted, or nothing if the model has no use for them."""
    if not (names := summary.get("names")):
        return ""
    if names["balanced_accuracy"] is None:
        return "The model rests on the class names alone."
    text = (
        f"The class names alone get {names['balanced_accuracy']:.0%} of the labels right, "
        f"by class, and so have a weight of {names['trust']:.2f} out of 1."
    )
    # Where the names mean nothing, each would be contradicted.
    for name, other in names["contradicted"].items() if names["trust"] else ():
        text += f" The photos labelled {name!r} look more like {other!r}; check that name."
    return text


def _recall_table(summary: Json) -> list[str]:
    names, counts = summary["class_names"], summary["labeled_counts"]
    width = max(len("class"), *map(len, names))
    lines = [f"{'class':<{width}}  labels  recall"]
    for at in sorted(range(len(names)), key=lambda at: -counts[at]):
        recall, row = summary["per_class_recall"][at], summary["confusion_matrix"][at]
        shown = "not scored" if recall is None else f"{recall:>6.1%}  {row[at]:,} of {sum(row):,}"
        lines.append(f"{names[at]:<{width}}  {counts[at]:>6}  {shown}")
    return lines
