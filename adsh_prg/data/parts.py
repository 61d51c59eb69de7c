"""The parts of a data set, known by the words in the name of a folder, a table or a split."""

import re
from collections.abc import Iterable

from adsh_prg.data.text import ordinary_width

TRAIN = {"train", "training", "labeled", "labelled"}
POOL = {"unlabeled", "unlabelled", "unannotated", "unsorted"}
TEST = ("test", "testing", "holdout")
# In the order in which they are preferred for scoring.
SCORED = (*TEST, "val", "valid", "validation", "eval", "evaluation", "dev")
_FILLER = {"set", "sets", "split", "data", "dataset", "image", "images", "img", "imgs", "photos"}
_JOINED = re.compile(f"({'|'.join([*TRAIN, *SCORED, *POOL])})({'|'.join(_FILLER)})")


def words(name: str) -> set[str]:
    spaced = re.sub("(?<=[a-z])(?=[A-Z])", " ", name).casefold()
    return set(re.findall(r"[^\W\d_]+", _JOINED.sub(r"\1 \2", spaced))) - _FILLER


def is_only(name: str, allowed: Iterable[str]) -> bool:
    return bool(words(name)) and words(name) <= set(allowed)


def is_pool(name: str) -> bool:
    return bool(words(name) & POOL)


def part_of(name: str) -> str:
    """One of "pool", "train" and `SCORED`, or else nothing."""
    name = ordinary_width(name)
    if is_pool(name) or is_only(name, ["pool"]) or words(name) == {"u", "train"}:
        return "pool"
    if words(name) & TRAIN:
        return "train"
    return next((word for word in SCORED if word in words(name)), "")


def is_named_only_for(name: str, part: str) -> bool:
    """As test_labels is, and blood_test is not."""
    own = {*POOL, "pool", "u", "train"} if part == "pool" else {part}
    return is_only(ordinary_width(name), {*own, "label", "labels", "list", "annotations"})


def are_parts(values: Iterable[str]) -> bool:
    """Whether a column with these values is a split. A class may be called "train"."""
    found = [part_of(value) for value in set(values) if value]
    has_two_parts = len(set(found) - {""}) > 1
    return has_two_parts and found.count("") < len(found) / 2
