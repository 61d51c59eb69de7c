"""What a model's classes are called by now."""

from collections.abc import Sequence

from adsh_prg.runs.journal.class_names import folded
from adsh_prg.runs.journal.state import LabelState, numbers_by_name
from adsh_prg.runs.record import Record


def present_names(state: LabelState, record: Record) -> list[str]:
    """For each class of the run with this record. That of a deleted class is empty."""
    each = zip(record.class_names, class_numbers(state, record), strict=True)
    return [name if number is None else state.name_of(number) for name, number in each]


def class_keys(state: LabelState, names: Sequence[str]) -> dict[str, str]:
    """For a record: the key of each of these classes that the journal knows, by name."""
    numbers = numbers_by_name(state.classes)
    return {x: state.class_keys[numbers[folded(x)]] for x in names if folded(x) in numbers}


def class_numbers(state: LabelState, record: Record) -> list[int | None]:
    """For each class of the run with this record; None if the journal does not know it."""
    by_key = {key: number for number, key in enumerate(state.class_keys)}
    known = {name: by_key.get(key) for name, key in record.class_keys.items()}
    if any(known.get(name) is None for name in record.class_names):
        # A name means the class that had it at the fit, or else the first to take it since.
        numbers = numbers_by_name(state.as_of(record.label_revision).classes)
        for entry in state.entries[record.label_revision :]:
            for number, named in entry.classes.items():
                numbers.setdefault(folded(named.name), number)
        for name in record.class_names:
            if known.get(name) is None:
                known[name] = numbers.get(folded(name))
    return [known[name] for name in record.class_names]
