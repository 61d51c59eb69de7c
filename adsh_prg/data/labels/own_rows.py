"""The rule by which our own tables come back: a row counts as said now only if it was edited.

The table of `labels` repeats each label in a column `as_written`, and says in `source` where it is
from. In that of `predict`, the label is the class whose column equals `confidence`.
"""

import enum
from collections.abc import Callable

SOURCE, AS_WRITTEN, CONFIDENCE = "source", "as_written", "confidence"
GIVEN, REVIEWED, PREDICTED = "given", "reviewed", "predicted"
CHECK, SET_ASIDE, DISPUTED = "check", "set_aside", "disputed"


class Standing(enum.Enum):
    PLAIN = enum.auto()  # a row of anyone's table
    EDITED = enum.auto()  # It corrects what we wrote.
    REPEATED = enum.auto()  # A person said so earlier, so it only fills a gap.
    GUESSED = enum.auto()  # It is a prediction, or set aside, and gives no label.


def standing_of(label: str, cell: Callable[[str], str | None]) -> Standing:
    """`cell` gives the row's text in a column of that name, or None if there is no such column."""
    source, as_written = cell(SOURCE), cell(AS_WRITTEN)
    if as_written is not None and label != as_written:
        return Standing.EDITED
    if source in (PREDICTED, SET_ASIDE) or (cell(CONFIDENCE) and cell(CONFIDENCE) == cell(label)):
        return Standing.GUESSED
    is_repeated = as_written is not None and source in (GIVEN, REVIEWED, CHECK)
    return Standing.REPEATED if is_repeated else Standing.PLAIN


def describe_guesses(count: int) -> str:
    return (
        f"{count:,} row(s) are unedited predictions, or set aside, and give no label; to confirm "
        f"one, empty its {SOURCE} and its {CONFIDENCE}"
    )
