"""The classes that cannot be trained as they are."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from adsh_prg.data.settings import flag


class Label(NamedTuple):
    text: str
    place: str  # where it was read, for messages
    row_path: str = ""  # as a label file has it; empty for a label from elsewhere

    def __str__(self) -> str:
        return f"{self.text!r} ({self.place})"


def class_problems(
    train_labels: Collection[Label], test_labels: Collection[Label]
) -> Iterator[tuple[str, str]]:
    """Yields the kind and the detail of each."""
    train, test = (
        {label.text: label for label in reversed(list(part))}
        for part in (train_labels, test_labels)
    )
    if len(train) < 2:
        found = "".join(f"only {label}" for label in train.values())
        yield "too few classes", f"training needs 2 classes, and has {found or 'no label'}"
    spellings: dict[str, Label] = {}
    for text, label in sorted((test | train).items()):
        first = spellings.setdefault(" ".join(text.casefold().split()), label)
        if first != label:
            merge = f"to merge them, give {flag('rename', f'{first.text}={text}')}"
            yield "labels that differ only in case or spacing", f"{first} and {label}; {merge}"
        elif text not in train:
            leave_out = f"to leave it out, give {flag('rename', f'{text}=')}"
            yield "test classes without a training label", f"{label}; {leave_out}"
