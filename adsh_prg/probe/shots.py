"""Accuracy on many-, medium- and few-shot classes, as in Liu et al. (CVPR 2019)."""

import statistics
from collections.abc import Sequence
from typing import NamedTuple

_LEAST_MEDIUM, _MOST_MEDIUM = 20, 100
GROUPS = {  # with the labels that a class of each has
    "many": f"over {_MOST_MEDIUM}",
    "medium": f"{_LEAST_MEDIUM} to {_MOST_MEDIUM}",
    "few": f"under {_LEAST_MEDIUM}",
}
DEFINITION = (
    f"A class is many-shot with {GROUPS['many']} labels, medium-shot with {GROUPS['medium']}, and "
    f"few-shot with {GROUPS['few']}; the pool does not count. A group's accuracy is the mean "
    "recall of its scored classes."
)


def group_of(labels: int) -> str:
    if labels > _MOST_MEDIUM:
        return "many"
    return "medium" if labels >= _LEAST_MEDIUM else "few"


class ShotGroup(NamedTuple):
    accuracy: float | None
    classes: int
    scored_classes: int
    scored_count: int


def shot_groups(
    label_counts: Sequence[int], recalls: Sequence[float | None], scored_counts: Sequence[int]
) -> dict[str, ShotGroup]:
    """Each argument has an entry for each class. One that is not scored has the recall None."""
    groups = {}
    for name in GROUPS:
        members = [label for label, count in enumerate(label_counts) if group_of(count) == name]
        scored = {label: recall for label in members if (recall := recalls[label]) is not None}
        accuracy = statistics.fmean(scored.values()) if scored else None
        count = sum(scored_counts[label] for label in scored)
        groups[name] = ShotGroup(accuracy, len(members), len(scored), count)
    return groups
