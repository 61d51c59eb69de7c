"""The table of how many examples each class has in a batch."""

import collections
import itertools
from collections.abc import Iterable, Iterator, Mapping

import numpy as np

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
    run: TrainedRun, chunks: Iterable[Chunk], own_labels: Mapping[str, str] | None = None
) -> Table:
    """Whole numbers that add up to the batch, each with its 95% interval.

    Args:
        own_labels: Those of the run's own examples, which may be empty, by `content_mark`.
    """
    if run.record.kind == "network" and not run.record.fields["prior_correction"]:
        logger.warning(
            "this run has no prior_correction, so it may lean towards the classes with many "
            "labels, and so may its counts"
        )
    label_counts, (calibration, is_of_folder) = np.array(run.label_counts), _calibration(run)
    batch = _Batch(own_labels or {}, is_of_folder)
    others = batch.others(warning_of_drift(run.folder, run.predictor, chunks))
    parts = []
    if (first := next(others, None)) is not None:
        parts.append(estimate_counts(itertools.chain([first], others), label_counts, calibration))
    if batch.rest_of_folder and calibration:
        parts.append(count_rest_of_sample(batch.rest_of_folder, calibration))
    names = [*run.predictor.class_names, *sorted(batch.labeled.keys() - run.predictor.class_names)]
    labeled = np.array([batch.labeled[name] for name in names], float)
    totals = np.array([labeled] * 3)
    totals[:, : len(label_counts)] += np.sum(parts, axis=0)
    counts = Counts(*totals).whole()
    if known := batch.labeled.total():
        logger.info(f"{known:,} of these have a label, and count as it says.")
    # Only checks have these classes, or they are newer than the model.
    unlearnt = np.flatnonzero(label_counts == 0) if run.predictor.name_scores is None else ()
    for at in (*unlearnt, *range(len(label_counts), len(names))):
        counts.high[at] = counts.estimate.sum() - known + labeled[at]
        logger.warning(f"the model has had no label of {names[at]!r}, and so cannot count it")
    return {
        "label": names,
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

    def __init__(self, own_labels: Mapping[str, str], is_sampled: bool) -> None:
        self._own_labels, self._is_sampled = own_labels, is_sampled
        self.labeled = collections.Counter[str]()
        self.rest_of_folder: list[np.ndarray] = []

    def others(self, chunks: Iterable[Chunk]) -> Iterator[np.ndarray]:
        """Their probabilities. The other two kinds are complete once this has ended."""
        for chunk in chunks:
            is_other = np.ones(len(chunk.inputs), bool)
            if self._own_labels:
                marks = [content_mark(chunk.inputs[row]) for row in range(len(chunk.inputs))]
                labels = [self._own_labels.get(mark, "") for mark in marks]
                self.labeled.update(filter(None, labels))
                is_other = np.array([not label for label in labels], bool)
                if self._is_sampled:
                    is_own = np.array([mark in self._own_labels for mark in marks], bool)
                    if (is_own & is_other).any():
                        self.rest_of_folder.append(chunk.probabilities[is_own & is_other])
                    is_other &= ~is_own
            if is_other.any():
                yield chunk.probabilities[is_other]
        unlabeled_count = list(self._own_labels.values()).count("")
        if sum(map(len, self.rest_of_folder)) < _WHOLE * unlabeled_count:  # a part, of any mix
            yield from self.rest_of_folder
            self.rest_of_folder = []
