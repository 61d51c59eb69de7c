"""Which examples a model is scored on."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from adsh_prg.data.dataset import Dataset, Examples, Inputs, groups_of
from adsh_prg.data.splits.checks import CheckSample
from adsh_prg.data.splits.protocols import Split
from adsh_prg.probe.questions.checks import LEAST_CHECKS, Sample, missing_checks
from adsh_prg.probe.scores import CHECK
from adsh_prg.runs.results.unseen import SampleAnswers


class Scored(NamedTuple):
    """Examples, with logits from models that had not seen their labels."""

    examples: Examples
    logits: np.ndarray  # [N, K]
    checks: SampleAnswers | None = None  # if that is what they are

    @property
    def sample(self) -> Sample:
        if self.checks:
            return self.checks.sample
        labels = self.examples.labels
        return Sample(labels, np.ones(len(labels)), groups_of(self.examples), self.logits.shape[1])


def scored_examples(
    dataset: Dataset, split: Split, sample: CheckSample | None = None, has_folds: bool = False
) -> tuple[str | None, Examples | None]:
    """Held-out labels before a test set, and without a test set, enough checks before both.

    Args:
        has_folds: Whether cross-validation can stand in, where checks would leave out many classes.
    """
    sample = sample or CheckSample.of(dataset)
    checks = sample.examples.subset(sample.scored)
    lacks_classes = has_folds and missing_checks(checks.labels, len(dataset.class_names))
    if len(checks.labels) >= LEAST_CHECKS and not (dataset.test or lacks_classes):
        return CHECK, checks
    if len(split.validation):
        return "validation", dataset.train.subset(split.validation)
    test = _without_learnt_copies(dataset, split)
    return ("test", test) if test and len(test.labels) else (None, None)


def _without_learnt_copies(dataset: Dataset, split: Split) -> Examples | None:
    """The test set, less the near copies of photos whose labels train."""
    train, test = dataset.train, dataset.test
    if test is None or test.copies is None or train.copies is None:
        return test
    is_learnt = np.isin(test.copies, train.copies[split.labeled])
    return test.subset(np.flatnonzero(~is_learnt)) if is_learnt.any() else test


def some_scored(
    dataset: Dataset, split: Split, logits_of: Callable[[Inputs], np.ndarray], count: int
) -> Scored | None:
    """About so many, evenly spaced."""
    if not (examples := scored_examples(dataset, split)[1]):
        return None
    examples = examples.subset(
        np.arange(0, len(examples.labels), 1 + len(examples.labels) // count)
    )
    return Scored(examples, logits_of(examples.inputs))
