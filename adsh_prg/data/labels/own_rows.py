"""The rule that keeps a model's guesses from coming back as labels.

The table that `labels` writes repeats each label in a column `as_written`, and says in `source`
where it is from. A row whose label still equals that says no more than its source did.
"""

SOURCE, AS_WRITTEN = "source", "as_written"
GIVEN, REVIEWED, PREDICTED = "given", "reviewed", "predicted"
CHECK, SET_ASIDE, DISPUTED = "check", "set_aside", "disputed"


def is_edited(label: str, as_written: str | None) -> bool:
    """Without that column, nobody can tell, and so it does not count as edited."""
    return as_written is not None and label != as_written


def is_a_persons(label: str, source: str, as_written: str | None) -> bool:
    """Whether the row holds a label that may be used."""
    return source not in (PREDICTED, SET_ASIDE) or is_edited(label, as_written)
