"""Corrects a model's probabilities by what a sample shows of its mistakes.

This is temperature scaling with a bias for each class (Alexandari et al., ICML 2020). The biases
make the sample's probabilities add up to its labels, which removes the error of a count as
prediction-powered inference does (Angelopoulos et al., Science 2023).
"""

from typing import NamedTuple, Self

import numpy as np
from scipy import optimize, special

# How far off a model is taken to be before any example is seen, as standard deviations.
_BIAS, _LOG_POWER = 0.7, 0.4


class Calibration(NamedTuple):
    power: float  # Logits are multiplied by it.
    bias: np.ndarray  # [K]
    bias_error: np.ndarray  # [K] the standard error of each
    shares: np.ndarray  # [K] of the classes, among examples like the sample's

    @classmethod
    def fit(
        cls,
        probabilities: np.ndarray,
        labels: np.ndarray,
        weights: np.ndarray,
        bias_deviation: float = _BIAS,
    ) -> Self:
        logits, is_label = (
            _logits(probabilities),
            np.eye(probabilities.shape[1], dtype=bool)[labels],
        )

        def cost_and_gradient(parameters: np.ndarray) -> tuple[float, np.ndarray]:
            log_power, bias = parameters[0], parameters[1:]
            logs = special.log_softmax(np.exp(log_power) * logits + bias, axis=1)
            errors = weights[:, None] * (np.exp(logs) - is_label)
            surprise = parameters / np.array([_LOG_POWER, *[bias_deviation] * len(bias)]) ** 2
            gradient = np.array([np.exp(log_power) * np.sum(errors * logits), *errors.sum(0)])
            return surprise @ parameters / 2 - weights @ logs[is_label], gradient + surprise

        start = np.zeros(1 + logits.shape[1])
        log_power, *bias = optimize.minimize(
            cost_and_gradient, start, jac=True, method="L-BFGS-B"
        ).x
        fitted = special.softmax(np.exp(log_power) * logits + bias, axis=1)
        information = weights @ (fitted * (1 - fitted)) + bias_deviation**-2
        shares = (weights @ fitted + 0.5) / (weights.sum() + 0.5 * len(bias))
        return cls(float(np.exp(log_power)), np.array(bias), information**-0.5, shares)

    def corrected(self, probabilities: np.ndarray) -> np.ndarray:
        """[N, K] the chance of each class, for examples from the same source as the sample."""
        return special.softmax(self.power * _logits(probabilities) + self.bias, axis=1)


def _logits(probabilities: np.ndarray) -> np.ndarray:
    return np.log(probabilities.astype(np.float64) + 1e-12)
