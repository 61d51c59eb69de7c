"""Which examples a model is scored on."""

from adsh_prg.data.dataset import Dataset, Examples
from adsh_prg.data.splits.checks import CheckRows
from adsh_prg.data.splits.protocols import Split
from adsh_prg.probe.questions.checks import LEAST_CHECKS
from adsh_prg.probe.scores import CHECK


def scored_examples(dataset: Dataset, split: Split) -> tuple[str | None, Examples | None]:
    """Held-out labels before a test set, and without a test set, enough checks before both."""
    checks = CheckRows.of(dataset).labeled
    if len(checks) >= LEAST_CHECKS and not dataset.test:
        return CHECK, dataset.train.subset(checks)
    if len(split.validation):
        return "validation", dataset.train.subset(split.validation)
    return ("test", dataset.test) if dataset.test else (None, None)
