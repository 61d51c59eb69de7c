"""Pretrained weights beside training from scratch, as a user of `folder` would run them.

CIFAR-10 becomes one flat folder with the 250 labels of `cadr` 100. Its test images stay out of
that folder, and are scored through `predict`. It resumes if stopped.
"""

import argparse
import csv
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from benchmarks.contest import print_table

LABEL_COUNTS = (100, 60, 36, 22, 13, 8, 5, 3, 2, 1)
SETTINGS = {
    "pretrained, folder's method": [],
    "pretrained, supervised": ["--config.method=supervised", "--config.prior_correction=false"],
    "from scratch, folder's method": ["--config.model.pretrained="],
}


def write_project(source: Path, workdir: Path, seed: int) -> Path:
    """Returns the label file. The seed draws the classes' order and their labelled images."""
    rng, photos = np.random.default_rng(seed), workdir / "photos"
    images = sorted(source.glob("train/*/*"))
    classes = np.array([path.parent.name for path in images])
    names = np.array([f"{number:05}{path.suffix}" for number, path in enumerate(images)])
    photos.mkdir(parents=True, exist_ok=True)
    for path, name in zip(images, names, strict=True):
        if not (photos / name).exists():
            shutil.copyfile(path, photos / name)
    labels = workdir / f"labels-{seed}.csv"
    with labels.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["path", "label"])
        for label, count in zip(rng.permutation(np.unique(classes)), LABEL_COUNTS, strict=True):
            chosen = rng.choice(names[classes == label], count, replace=False)
            writer.writerows([name, label] for name in chosen)
    return labels


def adsh_prg(*arguments: object) -> None:
    if code := subprocess.call([sys.executable, "-m", "adsh_prg", *map(str, arguments)]):
        sys.exit(code)  # It has printed why.


def balanced_accuracy(run: Path, test: Path) -> float:
    adsh_prg("predict", run, test, f"--output={run}/test.csv", "--overwrite")
    with (run / "test.csv").open(newline="") as file:
        pairs = [(Path(row["path"]).parent.name, row["label"]) for row in csv.DictReader(file)]
    truth, predicted = np.transpose(pairs)
    return float(np.mean([np.mean(predicted[truth == label] == label) for label in set(truth)]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="CIFAR-10 as train/CLASS/* and test/CLASS/*")
    parser.add_argument("--workdir", type=Path, default=Path("runs/pretrained"))
    parser.add_argument("--seed", type=int, default=0)
    options, overrides = parser.parse_known_args()
    if not all((options.source / part).is_dir() for part in ("train", "test")):
        parser.error(f"{options.source} needs the folders train and test")
    labels = write_project(options.source, options.workdir, options.seed)
    shared = [
        "--config=folder",
        f"--config.data.source={options.workdir}/photos",
        f"--config.data.labels={labels}",
        f"--config.seed={options.seed}",
        "--config.split.holdout=0",
    ]
    rows = []
    for number, (name, flags) in enumerate(SETTINGS.items()):
        run, start = options.workdir / f"run{number}-{options.seed}", time.perf_counter()
        adsh_prg("train", *shared, *overrides, *flags, f"--workdir={run}")
        minutes = (time.perf_counter() - start) / 60
        score = balanced_accuracy(run, options.source / "test")
        rows.append([name, f"{100 * score:.1f}", f"{minutes:.1f}"])
    print_table(["", "balanced accuracy", "minutes"], rows)


if __name__ == "__main__":
    main()
