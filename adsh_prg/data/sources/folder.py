"""A folder of images, labelled by its subfolders or by label files."""

import collections
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from adsh_prg.data import overview
from adsh_prg.data.dataset import UNLABELED, Dataset, Examples, Rows, digest
from adsh_prg.data.folders.image_store import Store
from adsh_prg.data.folders.label_sources import Labelling
from adsh_prg.data.folders.layout import read_layout
from adsh_prg.data.folders.listing import Listing, list_folders
from adsh_prg.data.folders.problems import Problems, listed
from adsh_prg.data.folders.roles import Layout
from adsh_prg.data.folders.survey import Decisions, Survey
from adsh_prg.data.images.files import frame_for_files
from adsh_prg.data.images.frame import Frame
from adsh_prg.data.labels.classes import Label, class_problems
from adsh_prg.data.labels.corrections import SET_ASIDE
from adsh_prg.files import REVIEW_TABLE
from adsh_prg.progress import logger

_QUICKLY_DECODED = 200  # With more, known problems are reported without waiting for the others.
_HOW_TO_OVERRULE = "to let one label file overrule the rest, give --config.data.corrections=FILE"


def load_folder(
    root: Path, store: Store, frame: Frame, default_side: int, labelling: Labelling
) -> Dataset:
    listing = list_folders(root, labelling.further, labelling.exclude)
    listing.warn()
    problems = Problems(labelling.meant)
    names, layout = listing.names, read_layout(listing, labelling, problems)
    sample = [root / name for name in names[:: max(1, len(names) // 64)]]
    frame = frame_for_files(frame, sample, default_side)
    left_out = overview.warn_of_left_out(listing, layout)
    overview.doubt_pairs(listing, layout, problems)
    decisions, described = None, labelling.classes
    if labelling.find_decisions:
        problems.raise_any(root)
        store = survey = _survey(listing, layout, store, frame, described)
        decisions = labelling.find_decisions(survey)
        layout.report_missing(problems, root, set(decisions.moved_rows))
        described = decisions.classes
        _apply(decisions, names, layout, described if labelling.names_count else ())
        _warn_of_unrenamed(decisions, labelling.renames)
    if labelling.classes:
        _require_named(layout, described, problems)
    named_only = [Label(name, "--classes") for name in described if labelling.names_count]

    def class_labels() -> list[Label]:
        return [*layout.train.values(), *named_only]

    logger.info(overview.understood(listing, layout, frame))
    overview.doubt_classes(layout, {*described, *labelling.renames.values()}, problems)
    if labelling.is_optional and len({label.text for label in class_labels()}) < 2:
        layout.unused |= dict.fromkeys(layout.test, "there is no model to test yet")
        layout.test.clear()
    else:
        _check_classes(class_labels(), layout, problems)
    # The labelled images come first, so that a mistake shows before the pool is decoded.
    if not problems or len(layout.train) + len(layout.test) <= _QUICKLY_DECODED:
        classes = {label.text for label in class_labels()}
        _check_labeled_images(store, listing, frame, layout, problems)
        if lost := sorted(classes - {label.text for label in class_labels()}):
            logger.warning(f"the classes {lost} are lost: each of their images is in another too")
            if layout.test or not labelling.is_optional:
                _check_classes(class_labels(), layout, problems)
    problems.raise_any(root)

    if labelling.observe:
        store = survey = _survey(listing, layout, store, frame, described)
        labelling.observe(survey)
    used = np.setdiff1d(np.arange(len(names)), [*layout.unused, *layout.set_aside])
    decoded = store.load(root, [names[at] for at in used], frame)
    skipped = {int(used[number]): reason for number, reason in decoded.failures.items()}
    digests, rows = np.zeros(len(names), decoded.digests.dtype), np.full(len(names), -1)
    digests[used], rows[used] = decoded.digests, decoded.rows
    test_by_digest = {digests[at]: at for at in layout.test}
    for at in used.tolist():
        if digests[at] in test_by_digest and at not in layout.test:
            skipped[at] = f"identical to the test image {names[test_by_digest[digests[at]]]}"
    notes = {int(used[number]): note for number, note in decoded.notes.items()}
    for found, outcome in [
        (skipped, "pool image(s) are skipped"),
        (layout.conflicts, f"image(s) lose their labels; {_HOW_TO_OVERRULE}"),
        (notes, "image(s) may not be read as you mean"),
    ]:
        if found:
            details = [f"{root / names[at]}: {reason}" for at, reason in found.items()]
            logger.warning(listed(f"{len(found):,} {outcome}", details))

    class_names = sorted({label.text for label in class_labels()})
    numbers = {name: number for number, name in enumerate(class_names)}

    def examples(positions: np.ndarray, labels: Mapping[int, Label]) -> Examples:
        encoded = [numbers[labels[at].text] if at in labels else UNLABELED for at in positions]
        named = [layout.groups.get(at) for at in positions]
        return Examples(
            Rows(decoded.inputs, rows[positions]),
            np.array(encoded, np.int32),
            names=[names[at] for at in positions],
            groups=_groups(digests[positions], named),
            group_names=named if layout.groups else None,
            looks=None
            if decoded.looks is None
            else decoded.looks[np.searchsorted(used, positions)],
        )

    test = np.array(sorted(layout.test), int)
    train = np.setdiff1d(used, [*test, *skipped])
    by_name = {names[at]: reason for at, reason in (notes | layout.conflicts | skipped).items()}
    by_name |= {names[at]: SET_ASIDE for at in sorted(layout.set_aside)}
    return Dataset(
        examples(train, layout.train),
        examples(test, layout.test) if len(test) else None,
        tuple(class_names),
        digest(digests[part].view(np.uint8) for part in (train, test)),
        skipped=listing.skipped | left_out | by_name,
        descriptions={x: described.get(x, x) for x in class_names} if labelling.names_count else {},
        decisions=decisions,
        checks=decisions.checks if decisions else {names[at]: x for at, x in layout.checks.items()},
        has_class_folders=layout.has_class_folders,
    )


def _survey(
    listing: Listing, layout: Layout, store: Store, frame: Frame, classes: Mapping[str, str]
) -> Survey:
    used = [at for at in range(len(listing.names)) if at not in layout.unused]
    names, places = [listing.names[at] for at in used], {at: new for new, at in enumerate(used)}
    labels = {at: label.text for at, label in layout.train.items()} | layout.set_aside
    return Survey(
        listing.root,
        names,
        store.load(listing.root, names, frame),
        {places[at]: label for at, label in labels.items() if label},
        {places[at] for at in layout.set_aside},
        {places[at]: label.text for at, label in layout.test.items()},
        classes,
        {places[at]: label.row_path for at, label in layout.train.items() if label.row_path},
        {row.path: row.label for row in layout.missing},
        {places[at]: check for at, check in layout.checks.items() if at in places},
        {places[at]: standing for at, standing in layout.standings.items() if at in places},
    )


def _apply(
    decisions: Decisions, names: Sequence[str], layout: Layout, named: Iterable[str]
) -> None:
    corrections = decisions.corrections
    layout.rename(decisions.renames)
    by_position = {at: corrections[name] for at, name in enumerate(names) if name in corrections}
    layout.correct(by_position, REVIEW_TABLE)
    # While someone is labelling, a class may have test images before it has a label.
    classes = {label.text for label in layout.train.values()}.union(named)
    waiting = {at: label.text for at, label in layout.test.items() if label.text not in classes}
    if waiting and len(classes) > 1:
        logger.warning(f"{sorted(set(waiting.values()))} have no label yet, and are not scored")
    for at in waiting:
        layout.unused[at] = "its class has no label yet"
        del layout.test[at]


def _warn_of_unrenamed(decisions: Decisions, renames: Mapping[str, str]) -> None:
    replaced = renames.keys() - renames.values()
    if kept := sorted(replaced & {each.label for each in decisions.corrections.values()}):
        logger.warning(
            f"data.rename does not apply to the labels in {REVIEW_TABLE}, which has {kept}; "
            "rename or merge those classes in the page"
        )


def _check_labeled_images(
    store: Store, listing: Listing, frame: Frame, layout: Layout, problems: Problems
) -> None:
    names, labeled = listing.names, sorted({*layout.train, *layout.test})
    decoded = store.load(listing.root, [names[at] for at in labeled], frame)
    copies = collections.defaultdict(list)
    for number, at in enumerate(labeled):
        if reason := decoded.failures.get(number):
            label = layout.train.get(at) or layout.test[at]
            problems.add("unreadable labelled images", f"{names[at]} ({label.place}): {reason}")
        else:
            copies[decoded.digests[number]].append(at)

    for same in copies.values():
        train = {at: layout.train[at] for at in same if at in layout.train}
        if corrected := {at: train[at] for at in layout.corrected.intersection(train)}:
            train = dict.fromkeys(train, corrected[min(corrected)]) | corrected
            layout.train |= train
        if len({label.text for label in train.values()}) > 1:
            said = " and ".join(f"{names[at]} is {train[at]}" for at in list(train)[:4])
            for at in train:
                layout.unlabel(at, f"of identical images, {said}")
        elif train and (test := [at for at in same if at in layout.test]):
            twins = f"{names[min(train)]} and {names[test[0]]}"
            problems.add("identical images in training and test", twins)


def _require_named(layout: Layout, classes: Mapping[str, str], problems: Problems) -> None:
    labels = {label.text: label for label in (*layout.test.values(), *layout.train.values())}
    for text in sorted(labels.keys() - classes.keys()):
        problems.add("labels that are not among --classes", str(labels[text]))


def _check_classes(labels: Sequence[Label], layout: Layout, problems: Problems) -> None:
    for kind, detail in class_problems(labels, layout.test.values()):
        problems.add(kind, detail)


def _groups(digests: np.ndarray, named: Sequence[str | None]) -> np.ndarray:
    """A number per image. Copies of one image share it, as do the members of a named group."""
    from scipy.sparse import coo_array, csgraph

    links = []
    first_with: dict[bytes | str, int] = {}
    for at, keys in enumerate(zip(digests, named, strict=True)):
        links += [(first_with.setdefault(key, at), at) for key in keys if key is not None]
    ends = np.array(links, int).reshape(-1, 2).T
    graph = coo_array((np.ones(len(links)), tuple(ends)), (len(digests),) * 2)
    return csgraph.connected_components(graph, directed=False)[1]
