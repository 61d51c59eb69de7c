"""The methods as plain loops over samples, written from their definitions in docs/methods.md."""

import collections
from fractions import Fraction

import numpy as np


def adsh_thresholds(confidence, prediction, previous, head, tau):
    by_class = [
        sorted((c for c, p in zip(confidence, prediction, strict=True) if p == k), reverse=True)
        for k in range(len(previous))
    ]
    passed = sum(c >= tau for c in by_class[head])
    if passed == 0:
        return list(previous)
    rho = Fraction(int(passed), len(by_class[head]))
    thresholds = list(previous)
    for k, confidences in enumerate(by_class):
        if confidences:
            thresholds[k] = min(tau, confidences[max(1, round(rho * len(confidences))) - 1])
    thresholds[head] = tau
    return thresholds


class LoopMethod:
    def __init__(
        self,
        name,
        classes,
        head,
        tau,
        window,
        class_mass="count",
        empty_row="uniform",
        floor=1,
        observe="after",
    ):
        self.name, self.classes, self.head, self.tau = name, classes, head, tau
        self.class_mass, self.empty_row = class_mass, empty_row
        self.floor, self.observe = floor, observe
        self.alpha = 3 if name == "prg_last" else 1
        self.thresholds = [tau] * classes
        self.bank = {}
        self.window = collections.deque(maxlen=window)

    def transitions(self):
        return sum((counts for counts, _ in self.window), np.zeros((self.classes,) * 2))

    def guidance(self):
        classes, counts = self.classes, self.transitions()
        floor = max(self.floor, 1e-12) * max(1, len(self.window))
        mass = [max(sum(m[j] for _, m in self.window), floor) for j in range(classes)]
        guidance = np.zeros((classes, classes))
        for i in range(classes):
            for j in range(classes):
                if counts[i].sum() == 0 and self.empty_row == "uniform":
                    h = 1 / (classes - 1)
                elif i == j:
                    h = self.alpha / (classes - 1)
                else:
                    h = counts[i, j] / max(1, counts[i].sum())
                guidance[i, j] = h / (mass[j] / sum(mass))
        return guidance

    def update(self, probs, indices):
        guidance = self.guidance()
        decisions = [self.decide(p, i, guidance) for p, i in zip(probs, indices, strict=True)]
        counts, mass, seen = np.zeros((self.classes,) * 2), np.zeros(self.classes), set()
        for p, index in zip(probs, indices, strict=True):
            now = p.argmax()
            mass += p if self.class_mass == "probability" else np.eye(self.classes)[now]
            if index not in seen:
                seen.add(index)
                if self.bank.get(index, now) != now:
                    counts[self.bank[index], now] += 1
                self.bank[index] = now
        self.window.append((counts, mass))
        if self.observe == "before":
            decisions = [self.decide(p, None, self.guidance()) for p in probs]
        return tuple(map(list, zip(*decisions, strict=True)))

    def decide(self, p, index, guidance):
        if self.name == "fixmatch":
            return p.argmax(), p.max() >= self.tau
        if self.name == "adsh":
            scaled = p / np.array(self.thresholds)
            return scaled.argmax(), scaled.max() >= 1
        row = self.bank.get(index) if self.name == "prg_last" else p.argmax()
        q = p if row is None else guidance[row] * p / (guidance[row] * p).sum()
        label, accepted = q.argmax(), q.max() >= self.tau
        if self.name == "adsh_prg" and label == p.argmax() and p.max() >= self.thresholds[label]:
            accepted = True
        return label, accepted

    def refresh(self, confidence, prediction):
        self.thresholds = adsh_thresholds(
            confidence, prediction, self.thresholds, self.head, self.tau
        )
