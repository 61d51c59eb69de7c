"""The refusal of several labels on one image."""

from collections.abc import Sequence

from adsh_prg.errors import UserError

ONE_CLASS = "an image has one class here"


def only_label(labels: Sequence[str], place: str) -> str:
    """Empty if there is none."""
    if len(distinct := list(dict.fromkeys(labels))) > 1:
        raise UserError(f"{place} has the labels {', '.join(map(repr, distinct))}, but {ONE_CLASS}")
    return "".join(distinct)
