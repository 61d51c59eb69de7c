"""The scores that `summary.json` holds and `evaluate` prints."""

import dataclasses
from collections.abc import Callable, Sequence

import numpy as np

from adsh_prg.data.dataset import UNLABELED, Dataset, Inputs
from adsh_prg.data.splits.checks import CheckRows
from adsh_prg.data.splits.protocols import Split
from adsh_prg.probe.folds import Folds
from adsh_prg.probe.questions.checks import Sample
from adsh_prg.probe.scores import CHECK, CROSS_VALIDATED, interval, ratios, scores, widened
from adsh_prg.runs.results.scored import scored_examples
from adsh_prg.runs.results.unseen import sample_of
from adsh_prg.runs.summary import CheckCounts, Summary


def score_sheet(
    dataset: Dataset,
    split: Split,
    confusion: np.ndarray | None,
    folds: Folds | None,
    logits_of: Callable[[Inputs], np.ndarray],
) -> Summary:
    """The part of `summary.json` that `evaluate` computes too."""
    counts = split.label_counts(dataset)
    scored_split, scored = scored_examples(dataset, split)
    if folds and not scored:
        scored_split, scored = CROSS_VALIDATED, dataset.train.subset(folds.rows)
    labels, groups = (scored.labels, scored.groups) if scored else (None, None)
    sheet = sheet_of(scored_split, confusion, labels, groups, dataset.class_names, counts)
    if scored and scored_split == CHECK:
        guesses = logits_of(scored.inputs).argmax(1)
        sheet = _with_weighted_scores(sheet, sample_of(dataset, CHECK, scored), guesses)
    return dataclasses.replace(sheet, checks=_check_counts(dataset))


def _with_weighted_scores(sheet: Summary, sample: Sample, guesses: np.ndarray) -> Summary:
    confusion = sample.confusion(guesses)
    return dataclasses.replace(
        sheet,
        **scores(confusion),
        per_class_precision=ratios(confusion.diagonal(), confusion.sum(0)),
        balanced_accuracy_interval=sample.interval(guesses == sample.labels),
        scored_groups=sample.effective_counts.round(1).tolist(),
    )


def _check_counts(dataset: Dataset) -> CheckCounts | None:
    if not dataset.checks:
        return None
    labeled, waiting, withheld = CheckRows.of(dataset)
    copies = np.sum(dataset.train.labels[withheld] != UNLABELED) - len(labeled)
    return CheckCounts(len(labeled), len(waiting), int(copies))


def sheet_of(
    scored_split: str | None,
    confusion: np.ndarray | None,
    labels: np.ndarray | None,
    groups: np.ndarray | None,
    class_names: Sequence[str],
    labeled_counts: list[int],
) -> Summary:
    """The images of one group count as one for the interval."""
    results, bounds, independent_counts = scores(confusion), None, None
    if labels is not None:
        independent = labels if groups is None else np.unique([labels, groups], axis=1)[0]
        independent_counts = np.bincount(independent, minlength=len(class_names)).tolist()
        bounds = interval(results["balanced_accuracy"], np.array(independent_counts))
        if scored_split == CROSS_VALIDATED:
            bounds = widened(bounds, len(np.unique(labels)) / len(class_names))
    return Summary(
        scored_split=scored_split,
        scored_count=0 if confusion is None else int(confusion.sum()),
        **results,
        balanced_accuracy_interval=bounds,
        class_names=list(class_names),
        labeled_counts=labeled_counts,
        confusion_matrix=None if confusion is None else confusion.tolist(),
        scored_groups=independent_counts,
    )
