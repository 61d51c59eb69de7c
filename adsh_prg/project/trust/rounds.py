"""The learning curve: every round's model on the same examples, and what follows from it."""

import dataclasses
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from adsh_prg.data.dataset import Dataset, Examples
from adsh_prg.data.splits.checks import CheckRows
from adsh_prg.data.splits.lineage import content_mark
from adsh_prg.inference.predictor import Predictor
from adsh_prg.inference.trained import TrainedRun
from adsh_prg.probe.questions.checks import label_next
from adsh_prg.probe.scores import CHECK
from adsh_prg.project.labels.model_classes import present_names
from adsh_prg.project.labels.store import LabelStore
from adsh_prg.project.trust.earlier_models import EarlierModels, have_same_labels
from adsh_prg.runs.results.unseen import sample_of
from adsh_prg.runs.summary import Round, Summary

# A few more labels never show a gain, so the advice goes by a model with clearly fewer.
_LARGEST_SHARE, _FEWEST_ADDED = 0.75, 20


class _Answers(NamedTuple):
    label_count: int
    is_right: np.ndarray  # [N] for each scored example


def with_rounds(
    summary: Summary, run: TrainedRun, dataset: Dataset, earlier: EarlierModels, store: LabelStore
) -> Summary:
    """Adds the learning curve and the advice to the `summary` of the new `run`."""
    scored_split = summary.scored_split
    if scored_split == CHECK:
        examples = dataset.train.subset(CheckRows.of(dataset).labeled)
    elif dataset.test and scored_split == "test":
        examples = dataset.test
    else:
        can_be_checked = dataset.train.names and not dataset.test
        return dataclasses.replace(summary, label_next="checks" if can_be_checked else None)

    sample = sample_of(dataset, scored_split, examples)
    rounds = list(_earlier_rounds(run, examples, earlier, store))
    new = _Answers(sum(run.label_counts), _is_right(run.predictor, run, examples))
    last_round = sample.gain(rounds[-1].is_right, new.is_right) if rounds else None
    most = min(_LARGEST_SHARE * new.label_count, new.label_count - _FEWEST_ADDED)
    smaller = [x for x in rounds if x.label_count <= most]
    longer_gain = sample.gain(smaller[-1].is_right, new.is_right) if smaller else None
    curve = (Round(count, sample.balanced_accuracy(right)) for count, right in (*rounds, new))
    advice = label_next(sample, new.is_right, longer_gain)
    return dataclasses.replace(
        summary, rounds=tuple(curve), last_round=last_round, label_next=advice
    )


def _earlier_rounds(
    run: TrainedRun, examples: Examples, earlier: EarlierModels, store: LabelStore
) -> Iterator[_Answers]:
    """Without the models that these examples cannot judge, or that had the labels of the next."""
    marks = {content_mark(examples.inputs[row]) for row in range(len(examples.labels))}
    models = list(earlier)
    for model, next_record in zip(
        models, [*(x.predictor.record for x in models), run.record][1:], strict=True
    ):
        record = model.predictor.record
        if have_same_labels(record, next_record) or not marks.isdisjoint(model.learnt):
            continue
        if (record.encoder, record.input_shape) != (run.record.encoder, run.record.input_shape):
            continue
        predictor = dataclasses.replace(model.predictor, renamed=present_names(record, store))
        then, now = set(predictor.class_names), set(run.predictor.class_names)
        # Where one name has gone and another come, a label file may have renamed a class.
        if then and (then <= now or now <= then):
            yield _Answers(model.label_count, _is_right(predictor, run, examples))


def _is_right(predictor: Predictor, run: TrainedRun, examples: Examples) -> np.ndarray:
    """The examples' labels are the classes of `run`."""
    guesses = np.array(predictor.class_names)[predictor.guesses(examples.inputs)[0]]
    return guesses == np.array(run.predictor.class_names)[examples.labels]
