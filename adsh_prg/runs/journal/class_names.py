"""The rules for a class name that someone types."""

from adsh_prg.data.text import clean, is_visible
from adsh_prg.errors import UserError

_LONGEST_NAME = 200


def folded(name: str) -> str:
    """Names that differ only in case or spacing mean one class."""
    return " ".join(clean(name).casefold().split())


def tidied(name: str) -> str:
    name = " ".join(clean(name).split())
    if not 0 < len(name) <= _LONGEST_NAME or not is_visible(name):
        raise UserError(f"a class needs a name of 1 to {_LONGEST_NAME} visible characters")
    return name
