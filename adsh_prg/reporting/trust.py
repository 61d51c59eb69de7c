"""The sections of a report on whether labelling still helps, and which answers to accept."""

from collections.abc import Iterator

import numpy as np

from adsh_prg.probe.questions import promise
from adsh_prg.reporting import figures
from adsh_prg.reporting.page import Section
from adsh_prg.runs.results.unseen import UnseenAnswers
from adsh_prg.runs.summary import Summary

_PRECISIONS = (0.9, 0.95, 0.99)


def learning_curve(summary: Summary | None) -> Iterator[Section]:
    if summary is None or len(summary.rounds) < 2:
        return
    counts, scores = zip(*summary.rounds, strict=True)
    rows = [(f"{count:,}", f"{score:.1%}") for count, score in summary.rounds]
    yield Section(
        "Learning curve",
        f"Each round's model, on the same {summary.scored_count:,} {summary.scored_split} "
        "examples.",
        ("rounds", figures.learning_curve(counts, scores)),
        [("training labels", "balanced accuracy"), *rows],
        folded=True,
    )


def acceptance(arrays: dict[str, np.ndarray]) -> Iterator[Section]:
    """`arrays` are a run's `UnseenAnswers`, if it has any."""
    if not arrays or len(arrays["is_right"]) < promise.least_examples(_PRECISIONS[0]):
        return
    answers = UnseenAnswers(**arrays)
    yield Section(
        "Accuracy against the share accepted",
        f"On {len(answers.is_right):,} {answers.noun}. What predict --precision promises, with "
        f"{promise.CONFIDENCE:.0%} confidence, lies below this curve, since it allows for luck.",
        ("acceptance", figures.acceptance(answers.confidences, answers.is_right)),
        [
            ("promised precision", "from a confidence of", "share accepted"),
            *(_promise_row(answers, precision) for precision in _PRECISIONS),
        ],
    )


def _promise_row(answers: UnseenAnswers, precision: float) -> tuple[str, str, str]:
    cutoff = promise.lowest_cutoff(answers.confidences, answers.is_right, precision)
    if cutoff is None:
        return f"{precision:.0%}", "not proven", "none"
    return f"{precision:.0%}", f"{cutoff:.4f}", f"{np.mean(answers.confidences >= cutoff):.0%}"
