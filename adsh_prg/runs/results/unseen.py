"""The labelled examples that no model has learnt from, and what one model made of them."""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from adsh_prg.data.dataset import (
    UNLABELED,
    Dataset,
    Examples,
    Inputs,
    chunks,
    groups_of,
    one_of_each,
)
from adsh_prg.data.splits.checks import CheckRows
from adsh_prg.probe.head import softmax
from adsh_prg.probe.questions.checks import Sample
from adsh_prg.probe.scores import CHECK


class UnseenAnswers(NamedTuple):
    """On a uniform sample, from which a precision can be promised."""

    source: np.ndarray  # [] CHECK or "test"
    confidences: np.ndarray  # [N]
    is_right: np.ndarray  # [N]

    @classmethod
    def of(cls, dataset: Dataset, logits_of: Callable[[Inputs], np.ndarray]) -> Self:
        """Of the uniform checks or of the test set, whichever has more. There may be none."""
        rows, names = CheckRows.of(dataset).labeled, dataset.train.names or ()
        uniform = [row for row in rows if dataset.checks[names[row]].is_uniform]
        source, examples = CHECK, dataset.train.subset(np.array(uniform, int))
        if dataset.test:
            tested = _independent(dataset.train, dataset.test)
            if len(tested) >= len(uniform):
                source, examples = "test", dataset.test.subset(tested)
        confidences, guesses = [np.zeros(0, np.float32)], [np.zeros(0, int)]
        for inputs in chunks(examples.inputs, 4 * len(dataset.class_names)):
            probabilities = softmax(logits_of(inputs))
            confidences.append(probabilities.max(1))
            guesses.append(probabilities.argmax(1))
        is_right = np.concatenate(guesses) == examples.labels
        return cls(np.array(source), np.concatenate(confidences), is_right)

    @property
    def noun(self) -> str:
        return "uniform checks" if self.source == CHECK else "independent test examples"


def sample_of(dataset: Dataset, scored_split: str, examples: Examples) -> Sample:
    """`examples` are the labelled checks or the test set."""
    weights = np.ones(len(examples.labels))
    if scored_split == CHECK:
        weights = np.array([dataset.checks[name].weight for name in examples.names or ()])
    return Sample(examples.labels, weights, groups_of(examples), len(dataset.class_names))


def _independent(train: Examples, test: Examples) -> np.ndarray:
    """The first test row of each group, unless it is a near copy of a labelled training photo."""
    rows = one_of_each(groups_of(test), np.arange(len(test.labels)))
    if train.copies is None or test.copies is None:
        return rows
    return rows[~np.isin(test.copies[rows], train.copies[train.labels != UNLABELED])]
