"""Estimates how many examples each class has in a batch."""

from collections.abc import Callable, Iterable
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from adsh_prg.data.randomness import stream
from adsh_prg.probe.questions.calibration import Calibration

_LIKELIEST = 16  # classes whose probabilities are kept for each example
_DRAWS, _LEAST_RESAMPLE, _RESAMPLE_PER_CLASS = 200, 4096, 20
_MOST_ROUNDS, _TOLERANCE = 300, 1e-4  # of the mean class's count
# A class with few labels is often overlooked, and EM would shrink it further. So its share is
# estimated as if the batch held this many more of it, divided by its number of labels.
_PSEUDO_COUNT = 30
_SAMPLE_AS_PRIOR = 5  # With a sample, this many more are taken to have its shares.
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

    @classmethod
    def joined(cls, batches: Iterable[np.ndarray]) -> Self:
        return cls(*map(np.concatenate, zip(*map(cls.of, batches), strict=True)))

    def distorted(self, power: float, bias: np.ndarray) -> "_Likelihoods":
        """As if the logits were multiplied by `power`, and each class's moved by its `bias`."""
        values = self.values**power * np.exp(bias)[self.classes]
        return _Likelihoods(self.classes, values, self.rest**power)


def estimate_counts(
    batches: Iterable[np.ndarray], label_counts: np.ndarray, calibration: Calibration | None = None
) -> Counts:
    """For a batch whose classes may have any shares.

    The interval is over resampled batches, each seen by a model that is off by a random amount.

    Args:
        batches: Of [B, K] probabilities, as the model would give them if all classes were even.
        label_counts: [K] how many labels the model had.
        calibration: What a sample has shown of the model's mistakes.
    """
    label_counts = np.maximum(label_counts, 1)
    pseudo_counts = _PSEUDO_COUNT / label_counts
    bias = np.hypot(_BIAS_OF_ONE / np.sqrt(label_counts), _BIAS_OF_MANY)
    if calibration:
        batches = (
            _normalized(calibration.corrected(batch) / calibration.shares) for batch in batches
        )
        pseudo_counts, bias = _SAMPLE_AS_PRIOR * calibration.shares, calibration.bias_error
    likelihoods = _Likelihoods.joined(batches)
    pseudo_shares = pseudo_counts / len(likelihoods.rest)
    return _with_interval(likelihoods, lambda x, start: _shares(x, pseudo_shares, start), bias)


def count_rest_of_sample(batches: Iterable[np.ndarray], calibration: Calibration) -> Counts:
    """For the very photos that the calibration's sample was drawn from, whose shares it knows."""
    likelihoods, num_classes = (
        _Likelihoods.joined(map(calibration.corrected, batches)),
        len(calibration.bias),
    )

    def mean_chances(each: _Likelihoods, start: np.ndarray) -> np.ndarray:
        return _shares(each, np.zeros(num_classes), np.ones(num_classes), rounds=1)

    return _with_interval(likelihoods, mean_chances, calibration.bias_error)


def _with_interval(
    likelihoods: _Likelihoods,
    shares_of: Callable[[_Likelihoods, np.ndarray], np.ndarray],
    bias: np.ndarray,
) -> Counts:
    """`shares_of` also gets a first guess, and `bias` [K] is how far off each logit may be."""
    size, shares = len(likelihoods.rest), shares_of(likelihoods, np.ones(len(bias)))
    rng, drawn = stream(0, "count"), []
    resample_size = min(size, max(_LEAST_RESAMPLE, _RESAMPLE_PER_CLASS * len(bias)))
    for _ in range(_DRAWS):
        rows = rng.randint(size, size=resample_size)
        resample = _Likelihoods(*(part[rows] for part in likelihoods))
        distorted = resample.distorted(rng.lognormal(0, _LOG_TEMPERATURE), rng.normal(0, bias))
        resampled = shares_of(resample, shares)
        model_error = shares_of(distorted, resampled) - resampled
        # A resample that is smaller than the batch varies more, by the root of their ratio.
        sampling_error = (resampled - shares) * np.sqrt(resample_size / size)
        drawn.append(shares + model_error + sampling_error)
    low, high = np.quantile(drawn, [0.025, 0.975], axis=0)
    return Counts(size * shares, size * low.clip(0, shares), size * high.clip(shares, 1))


def _normalized(values: np.ndarray) -> np.ndarray:
    return values / values.sum(1, keepdims=True)


def _shares(
    likelihoods: _Likelihoods,
    pseudo_shares: np.ndarray,
    start: np.ndarray,
    rounds: int = _MOST_ROUNDS,
) -> np.ndarray:
    """Of the classes in the batch, by EM (Saerens et al., Neural Computation 2002)."""
    classes, values, rest = likelihoods
    (size, kept), num_classes = values.shape, len(start)
    above_rest = (values - rest[:, None]).ravel().astype(np.float64)
    row_starts = np.arange(size + 1) * kept
    by_example = sparse.csr_array((above_rest, classes.ravel(), row_starts), (size, num_classes))
    by_class, shares = by_example.T, start
    for _ in range(rounds):
        prior = shares + pseudo_shares
        inverse_evidence = 1 / (by_example @ prior + rest * prior.sum())
        totals = prior * np.maximum(
            by_class @ inverse_evidence + (rest * inverse_evidence).sum(), 0
        )
        before, shares = shares, totals / totals.sum()
        if np.abs(shares - before).max() < _TOLERANCE / num_classes:
            break
    return shares
