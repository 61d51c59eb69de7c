"""Estimates how many examples each class has in a batch."""

from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from adsh_prg.data.randomness import stream

_LIKELIEST = 16  # classes whose probabilities are kept for each example
_DRAWS, _LEAST_RESAMPLE, _RESAMPLE_PER_CLASS = 200, 4096, 20
_MOST_ROUNDS, _TOLERANCE = 300, 1e-4  # of the mean class's count
# A class with few labels is often overlooked, and EM would shrink it further. So its share is
# estimated as if the batch held this many more of it, divided by its number of labels.
_PSEUDO_COUNT = 30
# How wrong the model may be, as standard deviations: of a class's logit with one label and with
# very many, and of the logarithm of the temperature.
_BIAS_OF_ONE, _BIAS_OF_MANY, _LOG_TEMPERATURE = 0.9, 0.15, 0.2


class Counts(NamedTuple):
    estimate: np.ndarray  # [K]
    low: np.ndarray  # [K] with `high`, a 95% interval
    high: np.ndarray

    def whole(self) -> "Counts":
        """Integers, where the estimates still add up to the batch."""
        counts, total = self.estimate.astype(int), round(self.estimate.sum())
        largest_remainders = np.argsort(counts - self.estimate)[: total - counts.sum()]
        counts[largest_remainders] += 1
        high = np.ceil(self.high).astype(int).clip(0, total)
        return Counts(counts, np.floor(self.low).astype(int), high)


class _Likelihoods(NamedTuple):
    """[N, K] probabilities, in memory that does not grow with K."""

    classes: np.ndarray  # [N, a few] each example's likeliest
    values: np.ndarray  # [N, a few]
    rest: np.ndarray  # [N] the mean of its other classes

    @classmethod
    def of(cls, probabilities: np.ndarray) -> Self:
        kept = min(_LIKELIEST, probabilities.shape[1])
        classes = np.argpartition(-probabilities, kept - 1, axis=1)[:, :kept]
        values = np.take_along_axis(probabilities, classes, 1)
        left_over = np.maximum(probabilities.sum(1) - values.sum(1), 0)
        rest = left_over / max(1, probabilities.shape[1] - kept)
        return cls(classes.astype(np.int32), values, rest)

    def distorted(self, power: float, bias: np.ndarray) -> "_Likelihoods":
        """As if the logits were multiplied by `power`, and each class's moved by its `bias`."""
        values = self.values**power * np.exp(bias)[self.classes]
        return _Likelihoods(self.classes, values, self.rest**power)


def estimate_counts(batches: Iterable[np.ndarray], label_counts: np.ndarray) -> Counts:
    """The interval is over resampled batches, each seen by a model that is off by a random amount.

    Args:
        batches: Of [B, K] probabilities, as the model would give them if all classes were even.
        label_counts: [K] how many labels the model had.
    """
    parts = [_Likelihoods.of(batch) for batch in batches]
    likelihoods = _Likelihoods(*map(np.concatenate, zip(*parts, strict=True)))
    size, label_counts = len(likelihoods.rest), np.maximum(label_counts, 1)
    pseudo_shares = _PSEUDO_COUNT / label_counts / size
    shares = _shares(likelihoods, pseudo_shares, np.ones(len(label_counts)))

    rng, drawn = stream(0, "count"), []
    resample_size = min(size, max(_LEAST_RESAMPLE, _RESAMPLE_PER_CLASS * len(label_counts)))
    bias = np.hypot(_BIAS_OF_ONE / np.sqrt(label_counts), _BIAS_OF_MANY)
    for _ in range(_DRAWS):
        rows = rng.randint(size, size=resample_size)
        resample = _Likelihoods(*(part[rows] for part in likelihoods))
        distorted = resample.distorted(rng.lognormal(0, _LOG_TEMPERATURE), rng.normal(0, bias))
        resampled = _shares(resample, pseudo_shares, shares)
        model_error = _shares(distorted, pseudo_shares, resampled) - resampled
        # A resample that is smaller than the batch varies more, by the root of their ratio.
        sampling_error = (resampled - shares) * np.sqrt(resample_size / size)
        drawn.append(shares + model_error + sampling_error)
    low, high = np.quantile(drawn, [0.025, 0.975], axis=0)
    return Counts(size * shares, size * low.clip(0, shares), size * high.clip(shares, 1))


def _shares(likelihoods: _Likelihoods, pseudo_shares: np.ndarray, start: np.ndarray) -> np.ndarray:
    """Of the classes in the batch, by EM (Saerens et al., Neural Computation 2002)."""
    classes, values, rest = likelihoods
    (size, kept), num_classes = values.shape, len(start)
    above_rest = (values - rest[:, None]).ravel().astype(np.float64)
    row_starts = np.arange(size + 1) * kept
    by_example = sparse.csr_array((above_rest, classes.ravel(), row_starts), (size, num_classes))
    by_class, shares = by_example.T, start
    for _ in range(_MOST_ROUNDS):
        prior = shares + pseudo_shares
        inverse_evidence = 1 / (by_example @ prior + rest * prior.sum())
        totals = prior * np.maximum(
            by_class @ inverse_evidence + (rest * inverse_evidence).sum(), 0
        )
        before, shares = shares, totals / totals.sum()
        if np.abs(shares - before).max() < _TOLERANCE / num_classes:
            break
    return shares
