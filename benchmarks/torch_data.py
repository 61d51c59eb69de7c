"""FixMatch's views with Pillow, in DataLoader workers."""

import random
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from PIL import Image, ImageEnhance, ImageOps
from torch.utils.data import DataLoader, Dataset, RandomSampler

from benchmarks import worker

_BATCHES_A_WORKER = 2


def _affine(image: Image.Image, position: int, amount: float) -> Image.Image:
    coefficients = [1.0, 0, 0, 0, 1, 0]
    coefficients[position] = amount * (image.width if position in (2, 5) else 1)
    return image.transform(image.size, Image.Transform.AFFINE, coefficients)


_ENHANCERS = (
    ImageEnhance.Brightness,
    ImageEnhance.Color,
    ImageEnhance.Contrast,
    ImageEnhance.Sharpness,
)
OPERATIONS = [
    lambda image, s: image,
    lambda image, s: ImageOps.autocontrast(image),
    lambda image, s: ImageOps.equalize(image),
    lambda image, s: ImageOps.posterize(image, int(4 + 4 * s)),
    lambda image, s: ImageOps.solarize(image, 256 * s),
    lambda image, s: image.rotate(60 * s - 30),
    *(lambda image, s, kind=kind: kind(image).enhance(0.05 + 0.9 * s) for kind in _ENHANCERS),
    *(lambda image, s, at=at: _affine(image, at, 0.6 * s - 0.3) for at in (1, 2, 3, 5)),
]


def weak(pixels: np.ndarray) -> np.ndarray:
    top, left = random.randrange(9), random.randrange(9)
    crop = np.pad(pixels, ((4, 4), (4, 4), (0, 0)), "reflect")[top : top + 32, left : left + 32]
    return np.ascontiguousarray(crop[:, ::-1] if random.random() < 0.5 else crop)


def strong(pixels: np.ndarray, operations: int) -> np.ndarray:
    image = Image.fromarray(weak(pixels))
    for operation in random.choices(OPERATIONS, k=operations):
        image = operation(image, random.random())
    half, x, y = random.randrange(9), random.randrange(32), random.randrange(32)
    image.paste((127, 127, 127), (x - half, y - half, x + half, y + half))
    return np.array(image)


class Views(Dataset):
    """Yields a tag (a label, or a position in the pool) and one uint8 image per view."""

    def __init__(self, images: np.ndarray, tags: np.ndarray, views: tuple[Any, ...]) -> None:
        self.images, self.tags, self.views = images, tags, views

    def __len__(self) -> int:
        return len(self.tags)

    def __getitem__(self, index: int) -> tuple[Any, ...]:
        return int(self.tags[index]), *(view(self.images[index]) for view in self.views)


def _workers(share_of_cores: float) -> int:
    return max(1, int(worker.usable_cores() * share_of_cores))


def most_prepared() -> int:
    """How many batches a loader can have ready."""
    return _BATCHES_A_WORKER * _workers(1)


def batches(views: Views, batch_size: int, share_of_cores: float) -> Iterator[list[torch.Tensor]]:
    loader = DataLoader(
        views,
        batch_size,
        sampler=RandomSampler(views, replacement=True, num_samples=10**9),
        num_workers=_workers(share_of_cores),
        prefetch_factor=_BATCHES_A_WORKER,
        pin_memory=torch.cuda.is_available(),
    )
    return iter(loader)
