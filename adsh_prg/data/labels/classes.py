"""Checks the set of class names for what spreadsheets and typing do to it."""

import collections
import re
from collections.abc import Collection, Iterator
from decimal import Decimal
from typing import NamedTuple

from adsh_prg.progress import logger

_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]*)?")
# No letter or digit, a spreadsheet's error value, a program's list, or a word for "no value".
_PLACEHOLDER = re.compile(
    r"[\W_]+|#[A-Z/0-9]+[!?]?|[\[{].*[\]}]|-(1|9+)(\.0*)?"
    r"|(?i:n/?a|<na>|nan|none|null|nil|unknown|unlabell?ed|unsure|missing|tbd|todo)"
)


class Label(NamedTuple):
    text: str
    place: str  # where it was read, for messages

    def __str__(self) -> str:
        return f"{self.text!r} ({self.place})"


def class_problems(
    train_labels: Collection[Label], test_labels: Collection[Label]
) -> Iterator[tuple[str, str]]:
    """Yields the kind and the detail of each. What may be meant gets a warning instead."""
    train, test = (
        {label.text: label for label in reversed(list(part))}
        for part in (train_labels, test_labels)
    )
    if len(train) < 2:
        found = "".join(f"only {label}" for label in train.values())
        yield "too few classes", f"training needs 2 classes, and has {found or 'no label'}"
    counts = collections.Counter(label.text for label in train_labels)
    spellings: dict[str, Label] = {}
    numbers: dict[Decimal, Label] = {}
    for text, label in sorted((test | train).items()):
        first = spellings.setdefault(" ".join(text.casefold().split()), label)
        if first != label:
            yield "labels that differ only in case or spacing", f"{first} and {label}"
        elif text not in train:
            yield "test classes without a training label", str(label)
        elif _NUMBER.fullmatch(text) and numbers.setdefault(Decimal(text), label) != label:
            logger.warning(
                f"{numbers[Decimal(text)].text!r} and {label} count as two classes; "
                "a spreadsheet may have rewritten one of them"
            )
        elif _PLACEHOLDER.fullmatch(text):
            logger.warning(
                f"{label} counts as a class of {counts[text]:,} image(s), but looks like a "
                "placeholder; leave the label empty where it means unlabelled"
            )
