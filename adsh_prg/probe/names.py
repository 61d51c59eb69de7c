"""Class names as evidence: how well each fits an image, and how far the labels bear them out."""

from typing import Any, NamedTuple, Self

import jax
import numpy as np

from adsh_prg.data.dataset import Inputs, Rows, chunks
from adsh_prg.probe.graph import Graph
from adsh_prg.probe.spreading import Hints

# Some names score high on every image. But so does a common class, so only half is taken away.
_CENTERING = 0.5
_HINTS_PER_CLASS, _LABELS_PER_NAME = 16, 4  # A fully trusted name counts as that many labels.
_LEAST_TRUST = 0.05  # Below that, the names are no better than chance could make them.
_LEAST_AGAINST = 2  # labels that must agree on another name


class NameScores(NamedTuple):
    """Logits from the cosines between an image's features and the classes' texts."""

    kernel: np.ndarray  # [features, K]
    mask: np.ndarray  # [features] 1 for those of the encoder that reads text
    bias: np.ndarray  # [K]

    @classmethod
    def of(cls, vectors: np.ndarray, columns: slice, size: int) -> Self:
        """The classes' `vectors` match those `columns` of `size` features."""
        kernel, mask = np.zeros((size, len(vectors)), np.float32), np.zeros(size, np.float32)
        kernel[columns], mask[columns] = vectors.T, 1
        return cls(kernel, mask, np.zeros(len(vectors), np.float32))

    def logits(self, features: Any) -> Any:
        """NumPy arrays stay such."""
        lengths = ((features**2 * self.mask).sum(-1, keepdims=True) + 1e-12) ** 0.5
        with jax.default_matmul_precision("highest"):
            return features @ self.kernel / lengths + self.bias

    def logits_of_all(self, inputs: Inputs) -> np.ndarray:
        none = np.zeros((0, len(self.bias)), np.float32)
        return np.concatenate([none, *map(self.logits, chunks(inputs))])

    def centered(self, graph: Graph) -> "NameScores":
        means = self.logits_of_all(Rows(graph.inputs, graph.sample)).mean(0)
        return self._replace(bias=self.bias - _CENTERING * means)

    def scaled(self, factor: float) -> "NameScores":
        return NameScores(factor * self.kernel, self.mask, factor * self.bias)


class Verdict(NamedTuple):
    trust: float  # from 0 to 1
    balanced_accuracy: float | None  # of the names on the labels, if there are any
    contradicted: dict[int, int]  # classes whose labelled images mostly fit another's name


def judge_names(logits: np.ndarray, labels: np.ndarray) -> Verdict:
    """The trust is the square of the names' balanced accuracy above chance, from 0 to 1.

    A class without a label counts as right, but for less and less as labels come in.
    """
    if not len(labels):
        return Verdict(1.0, None, {})
    num_classes, guesses = logits.shape[1], logits.argmax(1)
    recalls, contradicted = {}, {}
    for label in np.unique(labels).tolist():
        votes = np.bincount(guesses[labels == label], minlength=num_classes)
        recalls[label], rival = votes[label] / votes.sum(), int(votes.argmax())
        if rival != label and votes[rival] >= max(_LEAST_AGAINST, 2 / 3 * votes.sum()):
            contradicted[label] = rival
    untested = (num_classes - len(recalls)) * _LABELS_PER_NAME / (_LABELS_PER_NAME + len(labels))
    accuracy = (sum(recalls.values()) + untested) / (len(recalls) + untested)
    trust = float(max(0, (accuracy * num_classes - 1) / (num_classes - 1)) ** 2)
    measured = float(np.mean(list(recalls.values())))
    return Verdict(trust if trust >= _LEAST_TRUST else 0.0, measured, contradicted)


def hints_from(
    logits: np.ndarray, positions: np.ndarray, labels: np.ndarray, trust: float
) -> Hints:
    """Each class's surest unlabelled nodes, from the names' `logits` for all nodes.

    A class without a label gets some, however little the names are trusted.
    """
    runner_up, best = np.partition(logits, -2, axis=1)[:, -2:].T
    is_unlabeled = ~np.isin(np.arange(len(logits)), positions)
    found, classes, weights = [], [], []
    for label in range(logits.shape[1]):
        mass = _LABELS_PER_NAME * (trust if label in labels else 1)
        own = logits[:, label]
        leads = np.where(is_unlabeled, own - np.where(own == best, runner_up, best), -np.inf)
        surest = np.argsort(-leads, kind="stable")[:_HINTS_PER_CLASS]
        chosen = surest[leads[surest] > 0]
        if not len(chosen) and label not in labels:
            chosen = surest[:1]
        if mass and len(chosen):
            found += chosen.tolist()
            classes += [label] * len(chosen)
            weights += [mass / len(chosen)] * len(chosen)
    return Hints(np.array(found, int), np.array(classes, int), np.array(weights))
