"""A folder of images: `train/CLASS/*`, and optionally `test/CLASS/*` and `unlabeled/*`."""

from pathlib import Path

import numpy as np

from adsh_prg.data.dataset import UNLABELED, Dataset, Examples, Rows, digest
from adsh_prg.data.image_store import ImageStore
from adsh_prg.data.images import Frame, frame_for_files
from adsh_prg.data.listing import list_images
from adsh_prg.errors import UserError


def load_folder(root: Path, cache_root: Path, frame: Frame) -> Dataset:
    names = list_images(root)
    parts = [name.split("/") for name in names]
    texts = [p[1] if len(p) > 2 and p[0] in ("train", "test") else None for p in parts]
    in_test = np.array([p[0] == "test" for p in parts])
    class_names = sorted({text for text in texts if text})
    labels = np.array([class_names.index(t) if t else UNLABELED for t in texts], np.int32)
    frame = frame_for_files(frame, [root / name for name in names])
    decoded = ImageStore(cache_root, root, frame).load(names)
    for position, reason in decoded.failures.items():
        raise UserError(f"{root / names[position]}: {reason}")
    train, test = (
        Examples(Rows(decoded.pixels, decoded.rows[m]), labels[m]) for m in (~in_test, in_test)
    )
    return Dataset(
        train,
        test if in_test.any() else None,
        tuple(class_names),
        digest([decoded.digests.view(np.uint8)]),
    )
