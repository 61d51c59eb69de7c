"""The photo benchmarks' data, their splits, and a record that lets them resume."""

import argparse
import functools
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from adsh_prg import plugins, process
from adsh_prg.data.cache import cache_root
from adsh_prg.data.splits.counts import cadr
from adsh_prg.features.datasets import find_encoders
from adsh_prg.project.settings import Settings

SETS = {"flowers": None, "trashnet": None, "cifar": 500}  # with the images taken of each class
POOLS = ("all", "long_tail", "reversed")


class Photos(NamedTuple):
    paths: np.ndarray
    features: np.ndarray
    labels: np.ndarray
    is_test: np.ndarray
    encoder: str


class Task(NamedTuple):
    """Positions in the photos."""

    labeled: np.ndarray
    train: np.ndarray  # the labelled ones, then the pool
    test: np.ndarray

    def arrays(self, photos: Photos) -> tuple[np.ndarray, np.ndarray]:
        labels = np.full(len(self.train), -1, np.int32)
        labels[: len(self.labeled)] = photos.labels[self.labeled]
        return photos.features[self.train], labels


def parser_for(description: str | None, name: str) -> argparse.ArgumentParser:
    process.cache_compilations(cache_root("") / "compiled")
    parser = argparse.ArgumentParser(description=description)
    for folder in SETS:
        parser.add_argument(f"--{folder}", type=Path, help="a folder of CLASS/*")
    parser.add_argument("--seeds", type=int, nargs="+", default=range(5))
    parser.add_argument("--results", type=Path, default=Path(f"runs/{name}.jsonl"))
    parser.add_argument("--develop", action="store_true", help="score on other than test images")
    return parser


def load_sets(
    options: argparse.Namespace, fields: dict[str, Any] | None = None, per_class: int | None = None
) -> dict[str, Photos]:
    """The first three of every ten images of a class are its test set."""
    store = find_encoders(Settings.of(fields or {}))
    found = {}
    for name, most in SETS.items():
        if not (root := getattr(options, name)):
            continue
        classes = [
            sorted(path.iterdir())[: per_class or most]
            for path in sorted(root.iterdir())
            if path.is_dir()
        ]
        paths = np.concatenate(classes)
        labels = np.repeat(range(len(classes)), list(map(len, classes)))
        places = np.concatenate([np.arange(len(files)) % 10 for files in classes])
        used, is_test = places >= 3 * options.develop, places < 3 + 2 * options.develop
        names = [str(path.relative_to(root)) for path in paths[used]]
        features = store.load(root, names, store.frame).inputs
        encoder = store.identity
        found[name] = Photos(paths[used], features, labels[used], is_test[used], encoder)
    return found


def draw_task(photos: Photos, pool: str, seed: int, gamma: float = 20) -> Task:
    """`gamma` labels down to 1, over the classes in a random order."""
    rng, classes = np.random.default_rng(seed), np.unique(photos.labels)
    shares = 20 ** -np.linspace(0, 1, len(classes))
    shares = {"all": shares**0, "long_tail": shares, "reversed": shares[::-1]}[pool]
    labeled, rest = [], []
    each = zip(rng.permutation(classes), cadr(len(classes), gamma), shares, strict=True)
    for label, count, share in each:
        members = rng.permutation(np.flatnonzero((photos.labels == label) & ~photos.is_test))
        labeled.append(members[:count])
        rest.append(members[count:][: int(share * (len(members) - count))])
    test = np.flatnonzero(photos.is_test)
    return Task(np.concatenate(labeled), np.concatenate(labeled + rest), test)


def draw_rare(photos: Photos, rare: int, seed: int) -> Task:
    """That class keeps 12 photos, 2 of them labelled. Each other has all, and 12 labels."""
    rng, labeled, rest = np.random.default_rng([seed, rare]), [], []
    for label in np.unique(photos.labels):
        members = rng.permutation(np.flatnonzero((photos.labels == label) & ~photos.is_test))
        count, size = (2, 12) if label == rare else (12, len(members))
        labeled.append(members[:count])
        rest.append(members[count:size])
    test = np.flatnonzero(photos.is_test)
    return Task(np.concatenate(labeled), np.concatenate(labeled + rest), test)


def remembered(file: Path, key: list[Any], measure: Callable[[], Any]) -> Any:
    """A result counts only for the code that gave it. Several processes may share the file."""
    key = [_code_digest(), *key]
    file.parent.mkdir(parents=True, exist_ok=True)
    with open(file, "a+") as results:
        results.seek(0)
        for known, value in map(json.loads, results):
            if known == key:
                return value
        value = measure()
        print(json.dumps([key, value]), file=results)
    return value


@functools.cache
def _code_digest() -> str:
    folders = (Path(__file__).parents[1] / name for name in ("adsh_prg", "benchmarks", "configs"))
    return plugins.code_digest(sorted(file for folder in folders for file in folder.rglob("*.py")))
