"""Photos as they come back from elsewhere, and their features."""

import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image, ImageEnhance, ImageFilter

from adsh_prg.features.datasets import find_encoders
from adsh_prg.project.settings import Settings

_SMALLEST_SIDE = 32  # CIFAR's, below which little of a picture is left

Alter = Callable[[Image.Image, np.random.Generator, Path], None]


def near_copy(image: Image.Image, rng: np.random.Generator, file: Path) -> None:
    """Up to a tenth narrower and lower, at 50% to 150% of its size, with JPEG quality 60 to 90."""
    size = np.array(image.size)
    lost = rng.uniform(0, 0.1, 2) * size
    corner = rng.uniform(0, 1, 2) * lost
    cropped = image.crop(tuple(np.round([*corner, *(corner + size - lost)]).astype(int)))
    scale = max(rng.uniform(0.5, 1.5), _SMALLEST_SIDE / min(cropped.size))
    resized = cropped.resize((round(scale * cropped.width), round(scale * cropped.height)))
    resized.save(file, quality=int(rng.integers(60, 91)))


def resized(image: Image.Image, rng: np.random.Generator, file: Path) -> None:
    """At 50% to 150% of its size, with JPEG quality 60 to 90."""
    scale = max(rng.uniform(0.5, 1.5), _SMALLEST_SIDE / min(image.size))
    size = round(scale * image.width), round(scale * image.height)
    image.resize(size).save(file, quality=int(rng.integers(60, 91)))


def turned(image: Image.Image, rng: np.random.Generator, file: Path) -> None:
    """By a right angle or two, or mirrored, and resized too."""
    resized(image.transpose(Image.Transpose(int(rng.integers(7)))), rng, file)


def dimmed(image: Image.Image, rng: np.random.Generator, file: Path) -> None:
    """At 40% of its brightness, and blurred by a fiftieth of its shorter side."""
    dark = ImageEnhance.Brightness(image).enhance(0.4)
    dark.filter(ImageFilter.GaussianBlur(min(image.size) / 50)).save(file, quality=90)


def on_a_conveyor(image: Image.Image, rng: np.random.Generator, file: Path) -> None:
    """As one part on a striped belt, a little shifted and turned, with a camera's noise."""
    stripes = 70 + 12 * np.sin(np.arange(224) / 3 + rng.uniform(0, 2 * np.pi))
    belt = Image.fromarray(np.tile(stripes, (224, 1)).astype(np.uint8)).convert("RGB")
    part = image.resize((110, 90)).convert("RGBA")
    part = part.rotate(rng.uniform(-30, 30), Image.Resampling.BICUBIC, expand=True)
    belt.paste(part, tuple(rng.integers(20, 70, 2).tolist()), part)
    pixels = np.asarray(belt) * rng.uniform(0.9, 1.1) + rng.normal(0, 3, (224, 224, 3))
    Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(file, quality=90)


def altered_features(paths: np.ndarray, alter: Alter, seed: int) -> np.ndarray:
    """The encoder's cache knows the files by their content, so each is embedded once."""
    rng, names = np.random.default_rng(seed), [f"{number}.jpg" for number in range(len(paths))]
    encoders = find_encoders(Settings.of({}))
    with tempfile.TemporaryDirectory() as scratch:
        for path, name in zip(paths, names, strict=True):
            with Image.open(path) as image:
                alter(image.convert("RGB"), rng, Path(scratch, name))
        return encoders.load(Path(scratch), names, encoders.frame).inputs
