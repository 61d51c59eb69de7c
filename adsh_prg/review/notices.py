"""What the page must say of the labels as they are now. A notice goes once it is no longer true."""

import collections

from adsh_prg.data.folders.problems import listed
from adsh_prg.project import disputes
from adsh_prg.project.labels import undo
from adsh_prg.project.labels.current import CurrentLabels
from adsh_prg.review.snapshot import Snapshot
from adsh_prg.runs.journal.state import EDITED_TABLE, LabelState


def of_labels(snapshot: Snapshot, current: CurrentLabels) -> list[str]:
    found = []
    if count := len(current.held_back):
        found.append(f"{count:,} photo(s) have changed since they were labelled. See Held back.")
    if count := len(current.disputes):
        found.append(f"People disagree on {count:,} photo(s). See Disputed.")
    if current.gone:
        found.append(listed(f"{len(current.gone):,} labelled photo(s) are gone", current.gone))
    unused = current.checks | current.aside
    training = {label for at, label in current.labels.items() if at not in unused}
    checked = {current.labels[at] for at in current.checks if at in current.labels}
    if (unlearnt := sorted(checked - training)) and not snapshot.collection.texts:
        heading = "Only checks have these classes, and checks never train. Label another of each"
        found.append(listed(heading, unlearnt))
    if conflicts := _conflicts(snapshot, current):
        found.append(listed("Near copies have different labels", conflicts))
    return [*found, *disputes.describe_classes(current)]


def of_last_step(state: LabelState, first_revision: int) -> list[str]:
    """An edit of review.csv, while it is the last thing that was done since that revision."""
    last = next(reversed(undo.undoable(state)), None)
    is_news = last and last.action == EDITED_TABLE and last.revision > first_revision
    return [last.description] if last and is_news else []


def _conflicts(snapshot: Snapshot, current: CurrentLabels) -> list[str]:
    groups: dict[int, dict[str, str]] = collections.defaultdict(dict)
    for at, label in current.labels.items():
        if at not in current.aside:
            groups[snapshot.copies[at]][label] = f"{current.photos.paths[at]} is {label!r}"
    return sorted(" and ".join(group.values()) for group in groups.values() if len(group) > 1)
