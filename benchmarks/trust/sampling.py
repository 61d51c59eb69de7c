"""Draws checks among numbered examples as a project does, without its photos and its journal."""

import numpy as np

from adsh_prg.probe.questions.drawing import raised_cuts, sample_weights


class Sampler:
    def __init__(self, count: int, rng: np.random.Generator) -> None:
        self.numbers, self.cut = rng.random(count), 0.0
        self.chances, self.is_check = np.zeros(count), np.zeros(count, bool)

    def draw(self, is_open: np.ndarray, guesses: np.ndarray, count: int) -> None:
        """Further checks, from the examples that are still open."""
        rows = np.flatnonzero(is_open & ~self.is_check)
        cuts = raised_cuts(self.numbers[rows], guesses[rows], guesses[self.is_check], count)
        self.cut = cuts.uniform
        for guess, chance in cuts.by_guess.items():
            applies = (guesses == guess) & (is_open | self.is_check)
            self.chances[applies] = np.maximum(self.chances[applies], chance)
        self.catch_up(is_open)

    def catch_up(self, is_open: np.ndarray) -> None:
        self.is_check |= is_open & (self.numbers < np.maximum(self.cut, self.chances))

    def members(self, is_present: np.ndarray, is_waiting: np.ndarray) -> tuple[np.ndarray, ...]:
        """The sample's rows, their weights, and which of them are uniform."""
        rows = np.flatnonzero(is_present & (self.is_check | (self.numbers < self.cut)))
        is_check, numbers = self.is_check[rows], self.numbers[rows]
        chances = np.maximum(self.cut, self.chances[rows] * is_check)
        is_answered = is_check & ~is_waiting[rows]
        weights = sample_weights(numbers, chances, self.cut, is_answered, is_waiting[rows])
        return rows, weights, numbers < self.cut
