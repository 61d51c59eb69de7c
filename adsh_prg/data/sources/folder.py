"""A folder of images, labelled by its subfolders or by CSV files."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from adsh_prg.data.dataset import UNLABELED, Dataset, Examples, Rows, digest
from adsh_prg.data.folders.image_store import ImageStore
from adsh_prg.data.folders.layout import Label, Layout, read_layout
from adsh_prg.data.folders.listing import list_images
from adsh_prg.data.folders.problems import Problems, listed
from adsh_prg.data.images import DEFAULT_SIDE, Frame, frame_for_files
from adsh_prg.progress import logger


def load_folder(
    root: Path,
    cache_root: Path,
    frame: Frame,
    label_files: Sequence[Path] = (),
    group_column: str = "",
    default_side: int | None = None,
) -> Dataset:
    names, problems = list_images(root), Problems()
    layout = read_layout(root, names, label_files, group_column, problems)
    sample = [root / name for name in names[:: max(1, len(names) // 64)]]
    store = ImageStore(
        cache_root, root, frame_for_files(frame, sample, default_side or DEFAULT_SIDE)
    )
    _check_labeled_images(store, names, layout, problems)
    problems.raise_any(root)

    decoded = store.load(names)
    skipped = {at: reason for at, reason in decoded.failures.items() if at not in layout.unused}
    test_by_digest = {decoded.digests[at]: at for at in layout.test}
    for at, content in enumerate(decoded.digests):
        if content in test_by_digest and at not in layout.test and at not in layout.unused:
            skipped[at] = f"identical to the test image {names[test_by_digest[content]]}"
    if skipped:
        details = [f"{root / names[at]}: {reason}" for at, reason in skipped.items()]
        logger.warning(listed(f"{len(skipped):,} pool image(s) are skipped", details))

    class_names = sorted({label.text for label in layout.train.values()})
    numbers = {name: number for number, name in enumerate(class_names)}

    def examples(positions: np.ndarray, labels: Mapping[int, Label]) -> Examples:
        encoded = [numbers[labels[at].text] if at in labels else UNLABELED for at in positions]
        return Examples(
            Rows(decoded.pixels, decoded.rows[positions]),
            np.array(encoded, np.int32),
            names=[names[at] for at in positions],
            groups=_groups(decoded.digests[positions], [layout.groups.get(at) for at in positions]),
        )

    test = np.array(sorted(layout.test), int)
    train = np.setdiff1d(np.arange(len(names)), [*test, *skipped, *layout.unused])
    return Dataset(
        examples(train, layout.train),
        examples(test, layout.test) if len(test) else None,
        tuple(class_names),
        digest(decoded.digests[part].view(np.uint8) for part in (train, test)),
        skipped={names[at]: reason for at, reason in skipped.items()},
    )


def _check_labeled_images(
    store: ImageStore, names: Sequence[str], layout: Layout, problems: Problems
) -> None:
    """Decodes only these, so that a mistake shows before the pool is decoded."""
    labeled = sorted({*layout.train, *layout.test})
    decoded = store.load([names[at] for at in labeled])
    for number, reason in decoded.failures.items():
        at = labeled[number]
        label = layout.train.get(at) or layout.test[at]
        problems.add("unreadable labelled images", f"{names[at]} ({label.place}): {reason}")
    readable = {at: decoded.digests[n] for n, at in enumerate(labeled) if n not in decoded.failures}

    first_with: dict[bytes, int] = {}
    for at in sorted(layout.train.keys() & readable):
        first = first_with.setdefault(readable[at], at)
        labels = layout.train[first], layout.train[at]
        if labels[0].text != labels[1].text:
            both = (
                f"{names[position]} is {label.text!r} in {label.place}"
                for position, label in zip((first, at), labels, strict=True)
            )
            problems.add("identical images with conflicting labels", " and ".join(both))
    for at in sorted(layout.test.keys() & readable):
        if (twin := first_with.get(readable[at])) is not None:
            problems.add("identical images in training and test", f"{names[twin]} and {names[at]}")


def _groups(digests: np.ndarray, named: Sequence[str | None]) -> np.ndarray:
    """A number per image. Copies of one image share it, as do the members of a named group."""
    from scipy.sparse import coo_array, csgraph

    links = []
    first_with: dict[bytes | str, int] = {}
    for at, keys in enumerate(zip(digests, named, strict=True)):
        links += [(first_with.setdefault(key, at), at) for key in keys if key is not None]
    graph = coo_array((np.ones(len(links)), tuple(np.transpose(links))), (len(digests),) * 2)
    return csgraph.connected_components(graph, directed=False)[1]
