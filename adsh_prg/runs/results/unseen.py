"""What a model made of examples whose labels it had not seen: a sample of checks, or a test set."""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from adsh_prg.data.dataset import UNLABELED, Dataset, Examples, Inputs, groups_of, one_of_each
from adsh_prg.data.randomness import stream
from adsh_prg.data.splits.checks import CheckSample
from adsh_prg.probe.head import softmax
from adsh_prg.probe.questions.checks import Sample
from adsh_prg.probe.scores import CHECK

MOST_PROBABILITIES = 2**24  # examples × classes that are kept of a test set


class UnseenAnswers(NamedTuple):
    """On a uniform sample, from which a precision can be promised."""

    source: np.ndarray  # [] CHECK or "test"
    confidences: np.ndarray  # [N]
    is_right: np.ndarray  # [N] False for an example without a label

    @property
    def noun(self) -> str:
        return "uniform checks" if self.source == CHECK else "independent test examples"


class SampleAnswers(NamedTuple):
    """The whole sample, with each class's probability."""

    source: np.ndarray  # [] CHECK or "test"
    probabilities: np.ndarray  # [N, K]
    labels: np.ndarray  # [N] UNLABELED for a check that waits, or was set aside
    weights: np.ndarray  # [N] in a score
    groups: np.ndarray  # [N]
    is_uniform: np.ndarray  # [N]

    @classmethod
    def of_checks(cls, sample: CheckSample, logits: np.ndarray) -> Self:
        labels, groups = sample.examples.labels, groups_of(sample.examples)
        probabilities = softmax(logits)
        return cls(
            np.array(CHECK), probabilities, labels, sample.weights, groups, sample.is_uniform
        )

    @classmethod
    def of_test_set(cls, dataset: Dataset, logits_of: Callable[[np.ndarray], np.ndarray]) -> Self:
        """Of its independent examples, or of a random part of very many.

        Args:
            logits_of: From rows of the test set.
        """
        assert dataset.test
        rows = stream(0, "test answers").permutation(_independent(dataset.train, dataset.test))
        rows = np.sort(rows[: MOST_PROBABILITIES // len(dataset.class_names)])
        design = np.ones(len(rows)), np.arange(len(rows)), np.ones(len(rows), bool)
        return cls(np.array("test"), softmax(logits_of(rows)), dataset.test.labels[rows], *design)

    @classmethod
    def for_promises(
        cls, checks: Self, dataset: Dataset, logits_of: Callable[[Inputs], np.ndarray]
    ) -> Self:
        """The checks or the test set, whichever has more labels."""
        if not (test := dataset.test):
            return checks
        tested = cls.of_test_set(dataset, lambda x: logits_for(test.subset(x), dataset, logits_of))
        return max(tested, checks, key=lambda each: np.sum(each.uniform.labels != UNLABELED))

    @property
    def uniform(self) -> Self:
        return self.where(self.is_uniform)

    @property
    def unseen(self) -> UnseenAnswers:
        source, probabilities, labels, *_ = self.uniform
        return UnseenAnswers(source, probabilities.max(1), probabilities.argmax(1) == labels)

    @property
    def scored(self) -> Self:
        return self.where((self.labels != UNLABELED) & (self.weights > 0))

    @property
    def skipped(self) -> Self:
        """Those without a label that stand before the last with one."""
        return self.where((self.labels == UNLABELED) & (self.weights > 0))

    @property
    def sample(self) -> Sample:
        """Of those that are `scored`."""
        _, probabilities, labels, weights, groups, _ = self.scored
        skipped = self.skipped.weights.tolist()
        return Sample(labels, weights, groups, probabilities.shape[1], skipped)

    def where(self, is_wanted: np.ndarray) -> Self:
        return type(self)(self.source, *(part[is_wanted] for part in self[1:]))


def logits_for(
    examples: Examples, dataset: Dataset, logits_of: Callable[[Inputs], np.ndarray]
) -> np.ndarray:
    """[N, K], also for no examples."""
    if not len(examples.labels):
        return np.zeros((0, len(dataset.class_names)), np.float32)
    return logits_of(examples.inputs)


def _independent(train: Examples, test: Examples) -> np.ndarray:
    """The first test row of each group, unless it is a near copy of a labelled training photo."""
    rows = one_of_each(groups_of(test), np.arange(len(test.labels)))
    if train.copies is None or test.copies is None:
        return rows
    return rows[~np.isin(test.copies[rows], train.copies[train.labels != UNLABELED])]
