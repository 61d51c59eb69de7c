"""The table of how many examples each class has in a batch."""

from collections.abc import Iterable

import numpy as np

from adsh_prg.inference.batches import Chunk
from adsh_prg.inference.drift import warning_of_drift
from adsh_prg.inference.trained import TrainedRun
from adsh_prg.probe.questions.count import estimate_counts
from adsh_prg.progress import logger
from adsh_prg.spreadsheet import Table


def count_table(run: TrainedRun, chunks: Iterable[Chunk]) -> Table:
    """Whole numbers that add up to the batch, each with its 95% interval."""
    if run.record.kind == "network" and not run.record.fields["prior_correction"]:
        logger.warning(
            "this run has no prior_correction, so it may lean towards the classes with many "
            "labels, and so may its counts"
        )
    label_counts = np.array(run.label_counts)
    batches = (chunk.probabilities for chunk in warning_of_drift(run.folder, run.predictor, chunks))
    counts = estimate_counts(batches, label_counts).whole()
    if not run.predictor.has_names:
        for at in np.flatnonzero(label_counts == 0):  # Only checks have that class.
            name, counts.high[at] = run.predictor.class_names[at], counts.estimate.sum()
            logger.warning(f"the model has had no label of {name!r}, and so cannot count it")
    return {
        "label": run.predictor.class_names,
        "count": counts.estimate.tolist(),
        "low": counts.low.tolist(),
        "high": counts.high.tolist(),
    }
