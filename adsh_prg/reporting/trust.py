"""The sections of a report on whether labelling still helps, and which answers to accept."""

from collections.abc import Iterator, Sequence

import numpy as np

from adsh_prg.probe.questions import promise
from adsh_prg.probe.questions.checks import LEAST_CHECKS
from adsh_prg.probe.scores import CHECK
from adsh_prg.reporting import figures
from adsh_prg.reporting.page import Section
from adsh_prg.runs.results.unseen import SampleAnswers, UnseenAnswers
from adsh_prg.runs.summary import Summary

_PRECISIONS = (0.9, 0.95, 0.99)
_RECALLS = (0.8, 0.9, 0.95)
_MOST_CURVES = 12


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


def precision_and_recall(arrays: dict[str, np.ndarray], names: Sequence[str]) -> Iterator[Section]:
    """`arrays` are a run's `SampleAnswers`, if it has any."""
    answers = SampleAnswers(**arrays).scored if arrays else None
    if answers is None or len(answers.labels) < LEAST_CHECKS:
        return
    curves = {
        names[label]: _precision_by_recall(answers, label) for label in np.unique(answers.labels)
    }
    rows = [
        (name, *(f"{precision[recall >= x - 1e-9].max():.0%}" for x in _RECALLS))
        for name, (recall, precision) in curves.items()
    ]
    weakest = sorted(curves, key=lambda name: curves[name][1].mean())[:_MOST_CURVES]
    kind = "checks" if answers.source == CHECK else "test examples"
    yield Section(
        "Precision against recall",
        "To find more of a class is to flag more photos, of which fewer are of that class. On "
        f"{len(answers.labels):,} {kind}, for up to {_MOST_CURVES} of the weakest classes. What "
        "predict --recall promises costs more, since it allows for luck.",
        ("precision-recall", figures.precision_recall({x: curves[x] for x in weakest})),
        [("class", *(f"precision at a recall of {x:.0%}" for x in _RECALLS)), *rows],
        folded=len(rows) > _MOST_CURVES,
    )


def _precision_by_recall(answers: SampleAnswers, label: int) -> tuple[np.ndarray, np.ndarray]:
    """Both at each member of the class, from the one with the highest probability."""
    order = np.argsort(-answers.probabilities[:, label], kind="stable")
    weights, is_member = answers.weights[order], answers.labels[order] == label
    found = np.cumsum(weights * is_member)
    return (found / found[-1])[is_member], (found / np.cumsum(weights))[is_member]


def _promise_row(answers: UnseenAnswers, precision: float) -> tuple[str, str, str]:
    cutoff = promise.lowest_cutoff(answers.confidences, answers.is_right, precision)
    if cutoff is None:
        return f"{precision:.0%}", "not proven", "none"
    return f"{precision:.0%}", f"{cutoff:.4f}", f"{np.mean(answers.confidences >= cutoff):.0%}"
