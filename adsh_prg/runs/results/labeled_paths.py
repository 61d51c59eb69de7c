"""Which photos a model learnt from and which it got wrong, for the page."""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from adsh_prg.data.dataset import UNLABELED, Dataset, Inputs
from adsh_prg.data.labels.corrections import SET_ASIDE
from adsh_prg.data.splits.protocols import Split
from adsh_prg.probe.folds import Folds
from adsh_prg.runs.results.scored import scored_examples


class LabeledPaths(NamedTuple):
    labeled: np.ndarray  # [L] paths, with those that were held out
    labels: np.ndarray  # [L]
    set_aside: np.ndarray  # paths
    mistaken: np.ndarray  # [M] the paths of scored photos that got another class
    truths: np.ndarray  # [M]
    guesses: np.ndarray  # [M]

    @classmethod
    def of(
        cls,
        dataset: Dataset,
        split: Split,
        logits_of: Callable[[Inputs], np.ndarray],
        folds: Folds | None,
    ) -> Self:
        labeled = dataset.train.subset(np.flatnonzero(dataset.train.labels != UNLABELED))
        set_aside = [path for path, reason in dataset.skipped.items() if reason == SET_ASIDE]
        _, scored = scored_examples(dataset, split)
        if scored:
            guesses = logits_of(scored.inputs).argmax(1)
        elif folds:
            scored, guesses = dataset.train.subset(folds.rows), folds.logits.argmax(1)
        else:
            scored, guesses = dataset.train.subset(np.zeros(0, int)), np.zeros(0, int)
        is_wrong = guesses != scored.labels
        mistakes = np.array(scored.names, str)[is_wrong], scored.labels[is_wrong], guesses[is_wrong]
        return cls(
            np.array(labeled.names, str), labeled.labels, np.array(set_aside, str), *mistakes
        )
