"""What a model's classes are called by now."""

import dataclasses

from adsh_prg.inference.trained import TrainedRun
from adsh_prg.project.labels.class_names import folded
from adsh_prg.project.labels.state import LabelState, numbers_by_name
from adsh_prg.project.labels.store import LabelStore
from adsh_prg.runs.record import Record


def with_present_names(run: TrainedRun, store: LabelStore) -> TrainedRun:
    names = present_names(run.record, store)
    return run if names == run.record.class_names else dataclasses.replace(run, renamed=names)


def present_names(record: Record, store: LabelStore) -> list[str]:
    """For each class of the run with this record; empty if it has been deleted."""
    with store.reading() as state:
        each = zip(record.class_names, class_numbers(state, record), strict=True)
        return [name if number is None else state.name_of(number) for name, number in each]


def class_numbers(state: LabelState, record: Record) -> list[int | None]:
    """For each class of the run with this record; None if the journal does not know it."""
    # A name means the class that had it when the model was fitted, or else the first to take it.
    revision = record.label_revision
    numbers = numbers_by_name(state.as_of(revision).classes)
    for entry in state.entries[revision:]:
        for number, named in entry.classes.items():
            numbers.setdefault(folded(named.name), number)
    return [numbers.get(folded(name)) for name in record.class_names]
