"""The cut-offs with which a run keeps a promised precision, and a promised recall of a class."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np

from adsh_prg.data.dataset import UNLABELED
from adsh_prg.errors import UserError
from adsh_prg.inference.trained import TrainedRun
from adsh_prg.probe.questions import promise
from adsh_prg.probe.scores import CHECK
from adsh_prg.progress import logger
from adsh_prg.runs.results.advice import (
    DRAW_IN_TERMINAL,
    describe_uncovered,
    describe_waiting_checks,
)
from adsh_prg.runs.results.unseen import SampleAnswers, UnseenAnswers
from adsh_prg.runs.summary import Summary

_HOW_TO_CHECK = f"{DRAW_IN_TERMINAL}; fit again once they have labels"
_HOW_TO_TEST = "Add them, and train again"
_NEVER = 2.0  # as a cut-off, since no probability reaches it
_ROUNDING = 1e-4  # by which an export's probabilities may differ, relative to their size


class TooFewExamples(UserError):
    def __init__(self, message: str, missing: int) -> None:
        super().__init__(message)
        self.missing = missing  # about how many


class Promise(NamedTuple):
    accepted_from: float | None = None  # a confidence, where a precision is promised
    flagged_from: np.ndarray | None = None  # [K] probabilities, where a recall is
    missing: int = 0  # about how many more examples would prove a precision that is not proven

    @classmethod
    def of(
        cls, run: TrainedRun, precision: float | None, recall: Mapping[str, float] | None
    ) -> Self:
        """It says what each part rests on and costs. One that needs more examples is an error."""
        if precision is None and not recall:
            return cls()
        if precision is not None:
            _require_share("precision", precision)
        recalls = wanted_recalls(run, recall or {})
        if len(run.predictor.class_names) != len(run.record.class_names):
            raise UserError("classes were merged or deleted since this model was made; fit again")
        kept = {} if recalls else run.folder.read_arrays("unseen_answers")
        found = cls()
        if kept:
            answers = UnseenAnswers(**kept)
        else:
            sample = _uniform_answers(run)
            if recalls:
                found = cls(flagged_from=_thresholds(run, sample, recalls))
            answers = sample.where(found.may_accept(sample.probabilities)).unseen
        if answers.source == CHECK and (summary := Summary.read(run.folder)):
            for warning in (describe_waiting_checks(summary), describe_uncovered(summary)):
                if warning:
                    logger.warning(warning)
        if precision is None:
            return found
        cutoff, missing = _cutoff(answers, precision)
        return cls(cutoff, found.flagged_from, missing)

    def flagged(self, probabilities: Any) -> Any:
        """[N, K] booleans, in NumPy or JAX."""
        return probabilities >= self.flagged_from

    def may_accept(self, probabilities: Any) -> Any:
        """[N] False for an example that is flagged as a class other than its likeliest."""
        if self.flagged_from is None:
            return probabilities.max(1) >= 0
        is_other = probabilities < probabilities.max(1, keepdims=True)
        return (self.flagged(probabilities) & is_other).astype(np.float32).sum(1) == 0

    def accepted(self, probabilities: Any) -> Any:
        """[N] booleans."""
        return (probabilities.max(1) >= self.accepted_from) & self.may_accept(probabilities)


NO_PROMISE = Promise()


def wanted_recalls(run: TrainedRun, recall: Mapping[str, float]) -> dict[int, float]:
    """By the number of the class."""
    if not isinstance(recall, Mapping):
        raise UserError(
            f'give a recall with its class, as in {{"defective": 0.95}}, not {recall!r}'
        )
    numbers = run.class_numbers()
    for name, share in recall.items():
        _require_share("recall", share)
        if str(name) not in numbers:
            known = ", ".join(run.predictor.class_names[:20])
            raise UserError(f"no recall can be promised for {name!r}; the classes are {known}")
    return {numbers[str(name)]: share for name, share in recall.items()}


def checks_for_recalls(run: TrainedRun, recall: Mapping[str, float]) -> int:
    """About how many further uniform checks these promises need."""
    recalls, answers = wanted_recalls(run, recall), run.answers().uniform
    labels = answers.labels[answers.labels != UNLABELED].tolist() if answers.source == CHECK else []
    num_classes = answers.probabilities.shape[1]
    return max(
        promise.checks_for_recall(share, labels.count(number), len(labels), num_classes)
        for number, share in recalls.items()
    )


def _require_share(kind: str, share: Any) -> None:
    if not (isinstance(share, int | float | np.floating) and 0 < share < 1):
        raise UserError(f"the {kind} must be above 0 and below 1, such as 0.95, not {share}")


def _uniform_answers(run: TrainedRun) -> SampleAnswers:
    answers = run.answers().uniform
    if run.record.kind == "network" and not len(answers.labels):
        raise UserError(
            f"a promise needs a test set, or the checks of a run of fit, and {run.folder.path} "
            "has neither"
        )
    return answers


def _cutoff(answers: UnseenAnswers, precision: float) -> tuple[float, int]:
    """And how many examples are missing. Where no answer can be accepted, a warning says why."""
    wanted = f"a precision of {100 * precision:g}%"
    count, least = len(answers.is_right), promise.least_examples(precision)
    remedy = _HOW_TO_CHECK if answers.source == CHECK else _HOW_TO_TEST
    if count < least:
        raise TooFewExamples(
            f"{wanted} needs at least {least - count:,} more {answers.noun}, since there were "
            f"{count:,} when this model was made. {remedy}",
            least - count,
        )
    cutoff = promise.lowest_cutoff(answers.confidences, answers.is_right, precision)
    if cutoff is not None:
        logger.info(
            f"Answers with a confidence from {cutoff:.4f} are accepted. By {count:,} "
            f"{answers.noun}, they have {wanted} or more, with {promise.CONFIDENCE:.0%} "
            "confidence, on images like those."
        )
        return _just_below(cutoff, answers.confidences), 0
    if needed := promise.examples_needed(answers.confidences, answers.is_right, precision):
        reason = f"About {needed - count:,} more may do. {remedy}"
    else:
        reason = (
            "Even the surest answers are wrong too often, or have no label. Label any checks that "
            "wait, or more training photos, or ask for less"
        )
    logger.warning(
        f"no answer is accepted, since {count:,} {answers.noun} do not prove {wanted}. {reason}"
    )
    return _NEVER, needed - count if needed else 0


def _thresholds(run: TrainedRun, answers: SampleAnswers, recalls: dict[int, float]) -> np.ndarray:
    thresholds, labels = np.full(len(run.predictor.class_names), _NEVER, np.float32), answers.labels
    noun, has_label = answers.unseen.noun, labels != UNLABELED
    for number, recall in recalls.items():
        name, scores = run.predictor.class_names[number], answers.probabilities[:, number]
        members, wanted = scores[labels == number], f"a recall of {100 * recall:g}% of {name!r}"
        threshold = promise.highest_threshold(members, scores[~has_label], recall)
        if threshold is None:
            more = promise.checks_for_recall(
                recall, len(members), int(has_label.sum()), len(thresholds)
            )
            how = "adsh-prg suggest --check with this --recall draws them; then fit again"
            raise TooFewExamples(
                f"{wanted} needs {promise.least_examples(recall):,} {noun} of that class, and "
                f"there were {len(members):,} among {has_label.sum():,} when this model was made. "
                f"About {more:,} more may do. {how if answers.source == CHECK else _HOW_TO_TEST}",
                more,
            )
        thresholds[number] = _just_below(threshold, scores)
        alarms = scores[has_label & (labels != number)] >= threshold
        logger.info(
            f"Images whose probability of {name!r} is {threshold:.4g} or more are flagged. By "
            f"{len(members):,} {noun} of that class, this has {wanted} or more, with "
            f"{promise.CONFIDENCE:.0%} confidence, on images like those. It costs false alarms on "
            f"{alarms.sum():,} of the {len(alarms):,} others."
        )
    return thresholds


def _just_below(cutoff: float, values: np.ndarray) -> float:
    """So that the example at the cut-off passes however it is rounded, and no further one does."""
    next_lower = float(values[values < cutoff].max(initial=-math.inf))
    return max(cutoff * (1 - _ROUNDING), (cutoff + next_lower) / 2)
