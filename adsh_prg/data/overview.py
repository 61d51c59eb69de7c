"""Tells the user what was understood of a data set, and what looks odd in it."""

import collections
from collections.abc import Collection, Sequence

import numpy as np

from adsh_prg.data.dataset import UNLABELED, Dataset, Examples
from adsh_prg.data.folders.companions import companions
from adsh_prg.data.folders.listing import Listing
from adsh_prg.data.folders.problems import Problems, listed
from adsh_prg.data.folders.roles import Layout
from adsh_prg.data.images.frame import Frame
from adsh_prg.data.labels.odd_classes import odd_classes
from adsh_prg.progress import logger

_MOST_CLASSES_LISTED = 30
_EXAMPLES = 3


def understood(listing: Listing, layout: Layout, frame: Frame) -> str:
    counts = collections.Counter(label.text for label in layout.train.values())
    shown = [f"{name}: {count:,}" for name, count in counts.most_common(_MOST_CLASSES_LISTED)]
    left_out = {*layout.unused, *layout.set_aside}
    unlabeled = len(listing.names) - len({*layout.train, *layout.test, *left_out})
    lines = [
        f"{listing.root} has {len(listing.names):,} images: {len(layout.train):,} labelled, "
        f"{unlabeled:,} unlabelled, {len(layout.test):,} for testing, "
        f"{len(left_out):,} left out.",
    ]
    if counts:
        more = ", ..." if len(counts) > len(shown) else ""
        lines.append(f"{len(counts):,} classes: {', '.join(shown)}{more}")
    if frame.window:
        low, high = frame.window
        lines.append(f"Deep images run from black at {low:g} to white at {high:g} (data.window).")
    return "\n".join(lines)


def warn_of_left_out(listing: Listing, layout: Layout) -> dict[str, str]:
    """Of the images that are neither trained on nor scored. Returns the reasons, by top folder."""
    counts: dict[str, collections.Counter[str]] = collections.defaultdict(collections.Counter)
    for at, reason in layout.unused.items():
        top, slash, _ = listing.names[at].partition("/")
        counts[f"{top}/" if slash else "./"][reason] += 1
    found = {
        top: "; ".join(f"{count:,} image(s): {reason}" for reason, count in reasons.items())
        for top, reasons in counts.items()
    }
    if found:
        heading = "these are left out; to use them, put them into the training part or the pool"
        logger.warning(listed(heading, [f"{listing.root / x}: {why}" for x, why in found.items()]))
    return found


def doubt_classes(layout: Layout, meant: Collection[str], problems: Problems) -> None:
    """A person has chosen the classes in `meant`."""
    for name, detail in odd_classes(layout.train.values(), meant):
        problems.doubt(detail, name)


def doubt_pairs(listing: Listing, layout: Layout, problems: Problems) -> None:
    used = [at for at in range(len(listing.names)) if at not in layout.unused]
    labels = [layout.train[at].text if at in layout.train else None for at in used]
    for pattern, detail in companions([listing.names[at] for at in used], labels):
        problems.doubt(f"files pair up with others, as masks do: {detail}", pattern)


def examples_by_class(dataset: Dataset) -> str:
    """A line for each class, the pool and the test set, with a few of its files."""
    train, test = dataset.train, dataset.test
    order = np.argsort(train.labels, kind="stable")
    ends = np.searchsorted(train.labels[order], range(UNLABELED + 1, len(dataset.class_names)))
    pool, *by_class = np.split(order, ends)
    lines = [(x, train, rows) for x, rows in zip(dataset.class_names, by_class, strict=True)]
    lines.append(("(unlabelled)", train, pool))
    if test:
        lines.append(("(test)", test, np.arange(len(test.labels))))
    width = max(len(name) for name, _, _ in lines)
    return "\n".join(
        f"  {name:<{width}} {len(rows):>9,}  {', '.join(_examples(part, rows))}".rstrip()
        for name, part, rows in lines
    )


def _examples(part: Examples, rows: np.ndarray) -> Sequence[str]:
    """From the first to the last, which shows more kinds of file than neighbours do."""
    if part.names is None:
        return []
    positions = np.linspace(0, len(rows) - 1, min(_EXAMPLES, len(rows))).astype(int)
    return [part.names[row] for row in rows[positions]]
