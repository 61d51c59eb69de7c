"""The learning curve: every round's model on the same examples, and what follows from it."""

import dataclasses
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from adsh_prg.data.dataset import UNLABELED, Dataset, copies_of
from adsh_prg.data.labels.corrections import SET_ASIDE
from adsh_prg.data.splits.checks import CheckRows
from adsh_prg.data.splits.lineage import content_mark
from adsh_prg.inference.trained import TrainedRun
from adsh_prg.probe.questions.advice import Advice, advise
from adsh_prg.probe.questions.checks import missing_checks
from adsh_prg.probe.questions.suggest import candidates
from adsh_prg.probe.scores import CHECK
from adsh_prg.project.trust.earlier_models import EarlierModels, have_same_labels
from adsh_prg.runs.journal.model_classes import present_names
from adsh_prg.runs.journal.state import LabelState
from adsh_prg.runs.results.scored import Scored
from adsh_prg.runs.summary import PhotoCounts, Round, Summary


class _Answers(NamedTuple):
    label_count: int
    is_right: np.ndarray  # [N] for each scored example


def with_rounds(
    summary: Summary,
    run: TrainedRun,
    dataset: Dataset,
    scored: Scored | None,
    earlier: EarlierModels,
    state: LabelState,
) -> Summary:
    """Adds the learning curve and the advice to the `summary` of the new `run`."""
    counts = _photo_counts(dataset, sum(run.label_counts))
    summary = dataclasses.replace(summary, photos=counts)
    if scored is None or summary.scored_split not in (CHECK, "test"):
        return dataclasses.replace(summary, advice=_first_checks(summary, dataset, counts))

    sample = scored.sample
    new = _Answers(counts.training, scored.logits.argmax(1) == sample.labels)
    rounds = list(_earlier_rounds(run, scored, new.is_right, earlier, state))
    gains = {count: sample.gain(is_right, new.is_right) for count, is_right in rounds}
    # Each point lies below or above the present score by its gain.
    now, score = sample.balanced_accuracy(new.is_right), summary.balanced_accuracy or 0.0
    curve = [
        Round(count, float(np.clip(score + sample.balanced_accuracy(is_right) - now, 0, 1)))
        for count, is_right in rounds
    ]
    advice = advise(new.label_count, sample, new.is_right, _remaining(dataset), gains)
    if summary.sample and summary.sample.waiting and summary.scored_split == CHECK:
        advice = Advice("checks", summary.sample.waiting, advice.against, advice.gain)
    return dataclasses.replace(
        summary,
        rounds=(*curve, Round(new.label_count, score)),
        last_round=gains[rounds[-1].label_count] if rounds else None,
        advice=advice,
    )


def _photo_counts(dataset: Dataset, training: int) -> PhotoCounts:
    labeled, waiting, withheld = CheckRows.of(dataset)
    others = np.delete(dataset.train.labels, np.union1d(waiting, withheld))
    unlabeled = int(np.sum(others == UNLABELED))
    test_count = len(dataset.test.labels) if dataset.test else 0
    return PhotoCounts(
        training,
        checks=len(labeled),
        waiting=len(waiting),
        copies=len(np.setdiff1d(withheld, [*labeled, *waiting])),
        unlabeled=unlabeled,
        held_out=len(others) - unlabeled - training + test_count,
        set_aside=list(dataset.skipped.values()).count(SET_ASIDE),
    )


def _remaining(dataset: Dataset) -> int:
    """How many pictures could still be suggested."""
    labels, waiting = dataset.train.labels, CheckRows.of(dataset).waiting
    taken = np.union1d(np.flatnonzero(labels != UNLABELED), waiting)
    return len(candidates(copies_of(dataset.train), taken, np.arange(len(labels))))


def _first_checks(summary: Summary, dataset: Dataset, counts: PhotoCounts) -> Advice | None:
    """For a model that has only a rough score, or none."""
    remaining = _remaining(dataset) + counts.waiting
    if not dataset.train.names or dataset.test or not remaining:
        return None
    if summary.sample:
        return Advice("checks", min(remaining, summary.sample.missing))
    return Advice("checks", min(remaining, missing_checks(np.zeros(0), len(dataset.class_names))))


def _earlier_rounds(
    run: TrainedRun, scored: Scored, is_right: np.ndarray, earlier: EarlierModels, state: LabelState
) -> Iterator[_Answers]:
    """Without the models that these examples cannot judge, or that had the labels of the next.

    An example whose label a model has learnt cannot judge it, and counts as it does now.
    """
    examples, models = scored.examples, list(earlier)
    marks = [content_mark(examples.inputs[row]) for row in range(len(examples.labels))]
    truth = np.array(run.predictor.class_names)[examples.labels]
    for model, next_record in zip(
        models, [*(x.predictor.record for x in models), run.record][1:], strict=True
    ):
        record, is_learnt = model.predictor.record, np.isin(marks, model.learnt)
        if have_same_labels(record, next_record) or is_learnt.mean() > 0.5:
            continue
        if (record.encoder, record.input_shape) != (run.record.encoder, run.record.input_shape):
            continue
        predictor = dataclasses.replace(model.predictor, renamed=present_names(state, record))
        then, now = set(predictor.class_names), set(run.predictor.class_names)
        # Where one name has gone and another come, a label file may have renamed a class.
        if then and (then <= now or now <= then):
            guesses = np.array(predictor.class_names)[predictor.guesses(examples.inputs)[0]]
            yield _Answers(model.label_count, np.where(is_learnt, is_right, guesses == truth))
