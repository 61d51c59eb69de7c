"""How a class that someone types is spelt."""

from collections.abc import Collection

from adsh_prg.data.dataset import MAX_CLASSES
from adsh_prg.data.labels.tables import clean
from adsh_prg.errors import UserError

_LONGEST_NAME = 200


def spelling(name: str, classes: Collection[str]) -> str:
    """That of the class which differs from it only in case or spacing, if there is one."""
    name = " ".join(clean(name).split())
    for known in classes:
        if known.casefold().split() == name.casefold().split():
            return known
    if not 0 < len(name) <= _LONGEST_NAME or not name.isprintable():
        raise UserError(f"a class needs a name of 1 to {_LONGEST_NAME} visible characters")
    if len(classes) >= MAX_CLASSES:
        raise UserError(f"there can be at most {MAX_CLASSES:,} classes")
    return name
