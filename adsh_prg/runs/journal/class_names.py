"""The rules for a class name that someone types."""

from adsh_prg.data.text import clean
from adsh_prg.errors import UserError

_LONGEST_NAME = 200
# Persian needs the half-space, and emoji the joiner and the tags of flags.
_JOINERS = dict.fromkeys([0x200C, 0x200D, *range(0xE0020, 0xE0080)])


def folded(name: str) -> str:
    """Names that differ only in case or spacing mean one class."""
    return " ".join(clean(name).casefold().split())


def tidied(name: str) -> str:
    name = " ".join(clean(name).split())
    if not 0 < len(name) <= _LONGEST_NAME or not _is_visible(name):
        raise UserError(f"a class needs a name of 1 to {_LONGEST_NAME} visible characters")
    return name


def _is_visible(name: str) -> bool:
    letters = name.translate(_JOINERS)
    return bool(letters.strip()) and letters.isprintable()
