"""The table of how many examples each class has in a batch."""

import itertools
from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from adsh_prg.data.dataset import UNLABELED
from adsh_prg.data.splits.lineage import content_mark
from adsh_prg.inference.batches import Chunk
from adsh_prg.inference.drift import warning_of_drift
from adsh_prg.inference.trained import TrainedRun
from adsh_prg.probe.questions.calibration import Calibration
from adsh_prg.probe.questions.checks import LEAST_CHECKS
from adsh_prg.probe.questions.count import Counts, count_rest_of_sample, estimate_counts
from adsh_prg.probe.scores import CHECK
from adsh_prg.progress import logger
from adsh_prg.runs.summary import Summary
from adsh_prg.spreadsheet import Table

_WHOLE = 0.9  # A batch with this share of the folder's unlabelled photos has the checks' mix.


def count_table(
    run: TrainedRun, chunks: Iterable[Chunk], own_labels: Mapping[str, int] | None = None
) -> Table:
    """Whole numbers that add up to the batch, each with its 95% interval.

    Args:
        own_labels: The class of each of the run's own examples, or UNLABELED, by `content_mark`.
    """
    if run.record.kind == "network" and not run.record.fields["prior_correction"]:
        logger.warning(
            "this run has no prior_correction, so it may lean towards the classes with many "
            "labels, and so may its counts"
        )
    label_counts, (calibration, is_of_folder) = np.array(run.label_counts), _calibration(run)
    batch = _Batch(own_labels or {}, len(label_counts), is_of_folder)
    others = batch.others(warning_of_drift(run.folder, run.predictor, chunks))
    parts = []
    if (first := next(others, None)) is not None:
        parts.append(estimate_counts(itertools.chain([first], others), label_counts, calibration))
    if batch.rest_of_folder and calibration:
        parts.append(count_rest_of_sample(batch.rest_of_folder, calibration))
    counts = Counts(*np.sum([[batch.labeled] * 3, *parts], axis=0)).whole()
    if known := int(batch.labeled.sum()):
        logger.info(f"{known:,} of these have a label, and count as it says.")
    if not run.predictor.has_names:
        for at in np.flatnonzero(label_counts == 0):  # Only checks have that class.
            counts.high[at] = counts.estimate.sum() - known + batch.labeled[at]
            name = run.predictor.class_names[at]
            logger.warning(f"the model has had no label of {name!r}, and so cannot count it")
    return {
        "label": run.predictor.class_names,
        "count": counts.estimate.tolist(),
        "low": counts.low.tolist(),
        "high": counts.high.tolist(),
    }


def _calibration(run: TrainedRun) -> tuple[Calibration | None, bool]:
    """From the checks or the test set, and whether that is a sample of the run's whole folder."""
    if not (answers := run.kept_answers()) or len(answers.scored.labels) < LEAST_CHECKS:
        return None, False
    if len(run.predictor.class_names) != len(run.record.class_names):
        return None, False
    source, probabilities, labels, weights, *_ = answers.scored
    summary = Summary.read(run.folder)
    has_gaps = not (summary and summary.sample) or summary.sample.uncovered > 0
    return Calibration.fit(probabilities, labels, weights), source == CHECK and not has_gaps


class _Batch:
    """Sorts its examples into the labelled ones, the rest of the run's folder, and all others."""

    def __init__(self, own_labels: Mapping[str, int], num_classes: int, is_sampled: bool) -> None:
        self._own_labels, self._is_sampled = own_labels, is_sampled
        self.labeled = np.zeros(num_classes)
        self.rest_of_folder: list[np.ndarray] = []

    def others(self, chunks: Iterable[Chunk]) -> Iterator[np.ndarray]:
        """Their probabilities. The other two kinds are complete once this has ended."""
        for chunk in chunks:
            is_other = np.ones(len(chunk.inputs), bool)
            if self._own_labels:
                marks = [content_mark(chunk.inputs[row]) for row in range(len(chunk.inputs))]
                labels = np.array([self._own_labels.get(mark, UNLABELED) for mark in marks], int)
                np.add.at(self.labeled, labels[labels != UNLABELED], 1)
                is_other = labels == UNLABELED
                if self._is_sampled:
                    is_own = np.array([mark in self._own_labels for mark in marks], bool)
                    if (is_own & is_other).any():
                        self.rest_of_folder.append(chunk.probabilities[is_own & is_other])
                    is_other &= ~is_own
            if is_other.any():
                yield chunk.probabilities[is_other]
        unlabeled_count = list(self._own_labels.values()).count(UNLABELED)
        if sum(map(len, self.rest_of_folder)) < _WHOLE * unlabeled_count:  # a part, of any mix
            yield from self.rest_of_folder
            self.rest_of_folder = []
