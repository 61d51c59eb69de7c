"""Logistic regression in float32, a block of examples at a time."""

import functools
from typing import NamedTuple

import numpy as np
import threadpoolctl

from adsh_prg.probe.threads import each_result

_EXAMPLES_AT_ONCE = 2048
_TOLERANCE, _MOST_ITERATIONS = 1e-6, 500


class Head(NamedTuple):
    kernel: np.ndarray  # [features, K]
    bias: np.ndarray  # [K]

    def logits(self, vectors: np.ndarray) -> np.ndarray:
        return vectors @ self.kernel + self.bias


def fit_head(
    vectors: np.ndarray, labels: np.ndarray, weights: np.ndarray, num_classes: int, decay: float
) -> Head:
    """Minimises the weighted mean cross-entropy plus decay / 2 · |kernel|².

    Args:
        vectors: [N, features] float32.
        labels: [N] classes, from 0.
        weights: [N] how much each example counts.

    >>> head = fit_head(np.float32([[-1], [1]]), np.array([0, 1]), np.ones(2), 2, decay=0.1)
    >>> head.logits(np.float32([[-3], [0.5]])).argmax(1).tolist()
    [0, 1]
    """
    from scipy import optimize

    shares = (weights / weights.sum()).astype(np.float32)

    def unpacked(parameters: np.ndarray) -> Head:
        matrix = parameters.reshape(-1, num_classes).astype(np.float32)
        return Head(matrix[:-1], matrix[-1])

    def of_block(head: Head, start: int) -> tuple[float, np.ndarray, np.ndarray]:
        """Its share of the loss, and of the gradients by the kernel and by the bias."""
        block = slice(start, start + _EXAMPLES_AT_ONCE)
        losses, errors = _cross_entropy(head.logits(vectors[block]), labels[block])
        errors *= shares[block, None]
        loss = (shares[block] * losses).sum(dtype=np.float64)
        return loss, vectors[block].T @ errors, errors.sum(0)

    def loss_and_gradient(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        head = unpacked(parameters)
        loss = decay / 2 * np.square(head.kernel).sum(dtype=np.float64)
        kernel_gradient, bias_gradient = decay * head.kernel, np.zeros_like(head.bias)
        starts = range(0, len(vectors), _EXAMPLES_AT_ONCE)
        for part in each_result(functools.partial(of_block, head), starts):
            loss += part[0]
            kernel_gradient += part[1]
            bias_gradient += part[2]
        return loss, np.vstack([kernel_gradient, bias_gradient], dtype=np.float64).ravel()

    start = np.zeros((vectors.shape[1] + 1) * num_classes)
    options = {"ftol": _TOLERANCE, "gtol": 0, "maxiter": _MOST_ITERATIONS}
    # NumPy and SciPy each bring a pool of threads, and these would only collide with ours.
    with threadpoolctl.threadpool_limits(1):
        result = optimize.minimize(
            loss_and_gradient, start, jac=True, method="L-BFGS-B", options=options
        )
    return unpacked(result.x)


def softmax(logits: np.ndarray) -> np.ndarray:
    values = np.exp(logits - logits.max(1, keepdims=True))
    return values / values.sum(1, keepdims=True)


def _cross_entropy(logits: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each example's loss [N], and its gradient by the logits [N, K]."""
    own = np.arange(len(labels)), labels
    errors = softmax(logits)
    losses = -np.log(errors[own] + 1e-37)
    errors[own] -= 1
    return losses, errors
