"""Small folders of images for tests."""

import zlib

import numpy as np
from PIL import Image

from adsh_prg.data.sources import load_dataset


def pixels_of(name):
    """Noise that is the same for one file name and differs between names."""
    return np.random.default_rng(zlib.crc32(name.encode())).integers(0, 256, (8, 8, 3), np.uint8)


def write_images(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels_of(name)).save(root / name, "PNG")
    return root


def load(root, *label_texts, **options):
    files = [root.parent / f"labels{number}.csv" for number in range(len(label_texts))]
    for file, text in zip(files, label_texts, strict=True):
        file.write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_dataset(str(root), [str(file) for file in files], **options)


def labels_by_name(dataset, part="train"):
    examples = getattr(dataset, part)
    names = [*dataset.class_names, None]
    return {name: names[label] for name, label in zip(examples.names, examples.labels, strict=True)}
