"""The scores that `summary.json` holds and `evaluate` prints."""

import dataclasses
from collections.abc import Callable, Sequence

import numpy as np

from adsh_prg.data.dataset import UNLABELED, Dataset, Inputs
from adsh_prg.data.splits.checks import CheckRows, CheckSample
from adsh_prg.data.splits.protocols import Split
from adsh_prg.probe.folds import Folds
from adsh_prg.probe.questions.calibration import Calibration
from adsh_prg.probe.scores import (
    CHECK,
    CROSS_VALIDATED,
    balanced_interval,
    confusion_matrix,
    interval,
    ratios,
    scores,
    widened,
)
from adsh_prg.runs.results.scored import scored_examples
from adsh_prg.runs.results.unseen import SampleAnswers
from adsh_prg.runs.summary import CheckCounts, Summary

_LIKE_THE_PHOTOS = ("test", "new")  # Their classes' shares are not those of chosen labels.
_BIAS_WHERE_SKIPPED = 2.5  # A model may be far off on just the photos that it doubts.


def score_sheet(
    dataset: Dataset,
    split: Split,
    confusion: np.ndarray | None,
    folds: Folds | None,
    logits_of: Callable[[Inputs], np.ndarray],
) -> Summary:
    """The part of `summary.json` that `evaluate` computes too, with checks as the data has them."""
    name, scored = scored_examples(dataset, split, has_folds=folds is not None)
    if name == CHECK:
        sample = CheckSample.of(dataset)
        answers = SampleAnswers.of_checks(sample, logits_of(sample.examples.inputs))
        return check_sheet(dataset, split, answers, folds)
    if folds and not scored:
        return fold_sheet(dataset, split, folds)
    labels, groups = (scored.labels, scored.groups) if scored else (None, None)
    counts = split.label_counts(dataset)
    sheet = sheet_of(name, confusion, labels, groups, dataset.class_names, counts)
    return dataclasses.replace(sheet, checks=_check_counts(dataset))


def fold_sheet(dataset: Dataset, split: Split, folds: Folds) -> Summary:
    groups, counts = dataset.train.subset(folds.rows).groups, split.label_counts(dataset)
    names = dataset.class_names
    sheet = sheet_of(CROSS_VALIDATED, folds.confusion, folds.labels, groups, names, counts)
    return dataclasses.replace(sheet, checks=_check_counts(dataset))


def check_sheet(
    dataset: Dataset, split: Split, answers: SampleAnswers, folds: Folds | None
) -> Summary:
    """A class without a check keeps its recall from the folds, and the interval allows for any."""
    sample, guesses = answers.sample, answers.scored.probabilities.argmax(1)
    counted = confusion_matrix(sample.labels, guesses, sample.num_classes)
    weighted = weighted_confusion(answers)
    results = scores(weighted)
    if folds:
        completed = np.where(counted.any(1, keepdims=True), weighted, folds.confusion)
        results = scores(completed) | {"accuracy": results["accuracy"]}
    skipped = answers.skipped.probabilities.argmax(1).tolist()
    return Summary(
        scored_split=CHECK,
        scored_count=len(guesses),
        **results,
        balanced_accuracy_interval=sample.interval(guesses == sample.labels),
        class_names=list(dataset.class_names),
        labeled_counts=split.label_counts(dataset),
        confusion_matrix=counted.tolist(),
        scored_groups=sample.effective_counts.round(1).tolist(),
        per_class_precision=ratios(weighted.diagonal(), weighted.sum(0)),
        per_class_precision_interval=sample.precision_intervals(guesses, skipped),
        checks=_check_counts(dataset),
    )


def weighted_confusion(answers: SampleAnswers) -> np.ndarray:
    """[K, K]. Skipped checks tend to be hard ones, so each counts by its chance of each class."""
    scored, skipped = answers.scored, answers.skipped
    confusion = answers.sample.confusion(scored.probabilities.argmax(1))
    if len(skipped.labels):
        calibration = Calibration.fit(
            scored.probabilities, scored.labels, scored.weights, _BIAS_WHERE_SKIPPED
        )
        chances = calibration.corrected(skipped.probabilities) * confusion.any(1)
        np.add.at(confusion.T, skipped.probabilities.argmax(1), skipped.weights[:, None] * chances)
    return confusion


def sheet_of(
    scored_split: str | None,
    confusion: np.ndarray | None,
    labels: np.ndarray | None,
    groups: np.ndarray | None,
    class_names: Sequence[str],
    labeled_counts: list[int],
) -> Summary:
    """The images of one group count as one for an interval."""
    sheet = Summary(
        scored_split=scored_split,
        scored_count=0,
        **scores(confusion),
        balanced_accuracy_interval=None,
        class_names=list(class_names),
        labeled_counts=labeled_counts,
    )
    if confusion is None or labels is None:
        return sheet
    independent = labels if groups is None else np.unique([labels, groups], axis=1)[0]
    counts = np.bincount(independent, minlength=len(class_names))
    bounds = balanced_interval(np.array([recall or 0.0 for recall in sheet.recalls]), counts)
    if scored_split == CROSS_VALIDATED:
        bounds = widened(bounds, np.count_nonzero(counts) / len(class_names))
    if scored_split in _LIKE_THE_PHOTOS:
        sheet = _with_precision(sheet, confusion, len(independent) / len(labels))
    return dataclasses.replace(
        sheet,
        scored_count=int(confusion.sum()),
        balanced_accuracy_interval=bounds,
        confusion_matrix=confusion.tolist(),
        scored_groups=counts.tolist(),
    )


def _with_precision(sheet: Summary, confusion: np.ndarray, independent_share: float) -> Summary:
    shares = ratios(confusion.diagonal(), confusion.sum(0))
    each = zip(shares, (confusion.sum(0) * independent_share).clip(1).tolist(), strict=True)
    bounds = [None if share is None else interval(share, count) for share, count in each]
    return dataclasses.replace(
        sheet, per_class_precision=shares, per_class_precision_interval=bounds
    )


def _check_counts(dataset: Dataset) -> CheckCounts | None:
    if not dataset.checks:
        return None
    labeled, waiting, withheld = CheckRows.of(dataset)
    copies = np.sum(dataset.train.labels[withheld] != UNLABELED) - len(labeled)
    return CheckCounts(len(labeled), len(waiting), int(copies))
