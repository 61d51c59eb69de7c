"""Estimates how many examples each class has in a batch."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from adsh_prg.data.randomness import stream
from adsh_prg.inference.batches import classified
from adsh_prg.inference.trained import TrainedRun
from adsh_prg.progress import logger
from adsh_prg.spreadsheet import table_rows

_DRAWS, _MOST_VALUES = 200, 2**15  # A draw looks at no more probabilities than that.
_ROUNDS = 50
_SHARPENING = 1.5  # EM overcorrects where a model errs by class rather than at random.
# How wrong the model may be, as standard deviations: of a class's logit with one label and with
# very many, and of the logarithm of the temperature.
_BIAS_OF_ONE, _BIAS_OF_MANY, _SPREAD = 0.9, 0.15, 0.2


class Counts(NamedTuple):
    estimate: np.ndarray  # [K]
    low: np.ndarray  # [K] with `high`, a 95% interval
    high: np.ndarray


def estimate_counts(likelihoods: np.ndarray, label_counts: np.ndarray) -> Counts:
    """The likeliest shares of the classes (Saerens et al., Neural Computation 2002).

    The interval is over resampled batches, each seen by a model that is off by a random amount.

    Args:
        likelihoods: [N, K] the probabilities that the model would give if all classes were even.
    """
    size, classes = likelihoods.shape
    logits, rng = np.log(likelihoods + 1e-12), stream(0, "count")
    bias = np.hypot(_BIAS_OF_ONE / np.sqrt(np.maximum(label_counts, 1)), _BIAS_OF_MANY)
    drawn = []
    for _ in range(_DRAWS):
        rows = rng.randint(size, size=min(size, max(1024, _MOST_VALUES // classes)))
        shifted = logits[rows] * rng.lognormal(0, _SPREAD) + rng.normal(0, bias)
        drawn.append(_shares(shifted))
    estimate = size * _shares(logits)
    low, high = size * np.quantile(drawn, [0.025, 0.975], axis=0)
    return Counts(estimate, np.minimum(low, estimate), np.maximum(high, estimate))


def count_classes(run: TrainedRun, sources: Sequence[str]) -> Counts:
    chunks = classified(run.predictor, sources)
    probabilities = np.concatenate([chunk.probabilities for chunk in chunks])
    label_counts = np.array(run.folder.require("split")["labeled_counts"])
    config = run.config
    if not (config.prior_correction or (config.graph.neighbors and config.graph.spreading)):
        logger.warning(
            "this run has no prior_correction, so it may lean towards the classes with many "
            "labels, and so may its counts"
        )
    return estimate_counts(probabilities, label_counts)


def write_counts(run: TrainedRun, sources: Sequence[str], output: Path) -> int:
    """Whole numbers that add up to the batch, which it returns."""
    estimate, low, high = count_classes(run, sources)
    whole, total = estimate.astype(int), round(estimate.sum())
    whole[np.argsort(whole - estimate)[: total - whole.sum()]] += 1
    ends = np.floor(low).astype(int).tolist(), np.ceil(high).astype(int).clip(0, total).tolist()
    with table_rows(output) as write:
        write(["label", "count", "low", "high"])
        for row in zip(run.predictor.class_names, whole.tolist(), *ends, strict=True):
            write(row)
    return total


def _shares(logits: np.ndarray) -> np.ndarray:
    likelihoods = np.exp(_SHARPENING * (logits - logits.max(1, keepdims=True)), dtype=np.float32)
    shares = np.full(likelihoods.shape[1], 1 / likelihoods.shape[1], likelihoods.dtype)
    for _ in range(_ROUNDS):
        shares = shares * ((1 / (likelihoods @ shares + 1e-30)) @ likelihoods) / len(likelihoods)
    return shares / shares.sum(dtype=np.float64)
