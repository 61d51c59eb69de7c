"""Which photos a model learnt from and which it got wrong, for the page."""

from typing import NamedTuple, Self

import numpy as np

from adsh_prg.data.dataset import UNLABELED, Dataset
from adsh_prg.data.labels.corrections import SET_ASIDE
from adsh_prg.runs.results.scored import Scored


class LabeledPaths(NamedTuple):
    labeled: np.ndarray  # [L] paths, with those that were held out
    labels: np.ndarray  # [L]
    set_aside: np.ndarray  # paths
    mistaken: np.ndarray  # [M] the paths of scored photos that got another class
    truths: np.ndarray  # [M]
    guesses: np.ndarray  # [M]

    @classmethod
    def of(cls, dataset: Dataset, scored: Scored | None) -> Self:
        labeled = dataset.train.subset(np.flatnonzero(dataset.train.labels != UNLABELED))
        set_aside = [path for path, reason in dataset.skipped.items() if reason == SET_ASIDE]
        examples = scored.examples if scored else dataset.train.subset(np.zeros(0, int))
        guesses = scored.logits.argmax(1) if scored else np.zeros(0, int)
        is_wrong = guesses != examples.labels
        mistakes = (
            part[is_wrong] for part in (np.array(examples.names, str), examples.labels, guesses)
        )
        return cls(
            np.array(labeled.names, str), labeled.labels, np.array(set_aside, str), *mistakes
        )
