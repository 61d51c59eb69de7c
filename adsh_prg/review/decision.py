"""What it takes to give the user what they need, and which photos then still need a look."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from adsh_prg.errors import UserError
from adsh_prg.inference.promise import Promise, TooFewExamples
from adsh_prg.inference.trained import TrainedRun
from adsh_prg.probe.questions.checks import LEAST_CHECKS
from adsh_prg.probe.questions.promise import CONFIDENCE
from adsh_prg.probe.scores import CHECK
from adsh_prg.project.labels.photos import Photos
from adsh_prg.runs.folder import Json
from adsh_prg.spreadsheet import Table


class Need(NamedTuple):
    precision: float | None = None  # the share that is right among the accepted answers
    recall: float | None = None  # the share that is found of one class
    class_name: str = ""


class Decision:
    """For one model and one need. Photos are known by their positions."""

    def __init__(self, run: TrainedRun, photos: Photos, need: Need) -> None:
        self.need, self._run, self._positions = need, run, photos.positions
        answers = run.kept_answers()
        self._rests_on_checks = not answers or answers.source == CHECK
        self.promise, self._missing, self._obstacle = Promise(), 0, ""
        try:
            recall = {need.class_name: need.recall} if need.recall else None
            self.promise = Promise.of(run, need.precision, recall)
            self._missing = self.promise.missing
        except TooFewExamples as error:
            self._missing = max(1, error.missing)
        except UserError as error:
            self._obstacle = f"{str(error).replace('fit again', 'retrain').capitalize()}."
        self.accepted, self.flagged = np.zeros((2, len(photos.paths)), bool)
        self._urgency = np.zeros(len(photos.paths))
        if self.is_kept:
            self._mark(photos)

    @property
    def is_kept(self) -> bool:
        accepted_from, flagged_from, _ = self.promise
        return flagged_from is not None if accepted_from is None else accepted_from <= 1

    def needing_a_look(self, positions: np.ndarray) -> list[int]:
        """Of these: the flagged from the likeliest, and then the others from the least sure."""
        is_open = ~self.accepted if self.need.precision else self.flagged
        wanted = positions[is_open[positions] & self.is_kept]
        return wanted[np.argsort(-self._urgency[wanted], kind="stable")].tolist()

    def describe(self, positions: np.ndarray) -> Json:
        """For the photos at these positions, which have no label."""
        sentences = (
            self._gains(positions) if self.is_kept else [self._obstacle or self._shortfall()]
        )
        return {
            "isKept": self.is_kept,
            "sentences": sentences,
            "missingChecks": self._missing if self._rests_on_checks else 0,
            "needALook": len(self.needing_a_look(positions)),
        }

    def columns(self, paths: list[str | None]) -> Table:
        """As `predict` has them, for a table with these rows. None is no prediction."""
        rows, table = (
            [self._positions.get(path or "") for path in paths],
            dict[str, Sequence[str]](),
        )
        if self.need.precision:
            table["accepted"] = ["yes" if x is not None and self.accepted[x] else "" for x in rows]
        if self.need.recall:
            name = self.need.class_name
            table["flagged"] = [name if x is not None and self.flagged[x] else "" for x in rows]
        return table

    def _mark(self, photos: Photos) -> None:
        start = 0
        for probabilities in self._run.predictor.probabilities(photos.features):
            part = slice(start, start := start + len(probabilities))
            self._urgency[part] = -probabilities.max(1)
            if self.need.precision:
                self.accepted[part] = self.promise.accepted(probabilities)
            if self.need.recall:
                wanted = probabilities[:, self._run.class_numbers()[self.need.class_name]]
                self.flagged[part] = self.promise.flagged(probabilities).any(1)
                self._urgency[part] = np.where(self.flagged[part], wanted, self._urgency[part])

    def _gains(self, positions: np.ndarray) -> list[str]:
        (precision, recall, name), (accepted_from, flagged_from, _) = self.need, self.promise
        total, sentences = f"{len(positions):,} photos without a label", []
        if precision and accepted_from is not None:
            sentences.append(
                f"Answers from {_percent(accepted_from)} are right {100 * precision:g}% of the "
                f"time or more. That accepts {self.accepted[positions].sum():,} of {total}."
            )
        if recall and flagged_from is not None:
            sentences.append(
                f"To flag “{name}” from {_percent(flagged_from.min())} finds {100 * recall:g}% of "
                f"it or more. That flags {self.flagged[positions].sum():,} of {total}."
            )
        if precision and recall:
            sentences.append("A flagged photo is never accepted as another class.")
        return [*sentences, f"This holds with {CONFIDENCE:.0%} confidence, on photos like these."]

    def _shortfall(self) -> str:
        if self._missing:
            kind = "checks" if self._rests_on_checks else "test photos"
            count = max(self._missing, LEAST_CHECKS)
            return f"This is not proven yet. That takes {count:,} more {kind}, and maybe more."
        return (
            "This model cannot promise that: even its surest answers are wrong too often, or their "
            "checks have no label. Label more photos and retrain, or ask for less."
        )


def _percent(share: float) -> str:
    return f"{share:.0%}" if 0.01 <= share <= 0.99 else f"{share:.2%}"
