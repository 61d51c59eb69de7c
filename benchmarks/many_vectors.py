"""The time and memory of `fit` and its questions, on many vectors of DINOv2-small's size."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from sklearn.metrics import balanced_accuracy_score

from benchmarks.contest import print_table
from benchmarks.rivals import nearest_mean

FEATURES, TESTED = 384, 20_000
BATCHES = (10_000, 100_000)  # rows that `predict` is given


def write_vectors(folder: Path, options: argparse.Namespace) -> float:
    """Returns the nearest mean's balanced accuracy on the test rows."""
    rng = np.random.default_rng(0)
    centres = options.scale * rng.standard_normal((options.classes, FEATURES), np.float32)

    def draw(count: int) -> tuple[np.ndarray, np.ndarray]:
        truth = np.arange(count) % options.classes
        return centres[truth] + rng.standard_normal((count, FEATURES), np.float32), truth

    (vectors, truth), (test, test_truth) = draw(options.count), draw(TESTED)
    labels = np.where(np.arange(options.count) < options.labels * options.classes, truth, -1)
    np.savez(folder / "set.npz", x_train=vectors, y_train=labels, x_test=test, y_test=test_truth)
    np.save(folder / "all.npy", vectors)
    for rows in BATCHES:
        np.save(folder / f"{rows}.npy", vectors[:rows])
    return balanced_accuracy_score(test_truth, nearest_mean(vectors, labels)(test).argmax(1))


def measured(arguments: list[str], folder: Path) -> list[str]:
    """Seconds and peak GB."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "adsh_prg", *arguments]
    child = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"adsh-prg {' '.join(arguments)} failed")
    return [f"{time.perf_counter() - start:.0f}", f"{usage.ru_maxrss / 2**20:.2f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=1_000_000)
    parser.add_argument("--classes", type=int, default=1000)
    parser.add_argument("--labels", type=int, default=3, help="of each class")
    parser.add_argument("--scale", type=float, default=0.5, help="of the classes' centres")
    options = parser.parse_args()
    output = ["--output=table.csv", "--overwrite"]
    commands = {
        "fit": ["fit", "set.npz", "--workdir=run", "--config.data.cache_dir=cache"],
        "suggest": ["suggest", "run", *output],
        "audit": ["audit", "run", *output],
        "count": ["count", "run", "all.npy", *output],
        **{f"predict, {n:,} rows": ["predict", "run", f"{n}.npy", *output] for n in BATCHES},
    }
    with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor(1) as writer:
        # A child's peak memory starts from its parent's, so this process must stay small.
        rival = writer.submit(write_vectors, Path(scratch), options).result()
        rows = [[name, *measured(words, Path(scratch))] for name, words in commands.items()]
        own = json.loads(Path(scratch, "run/summary.json").read_bytes())["balanced_accuracy"]
    print_table(["command", "seconds", "peak GB"], rows)
    print(f"Balanced accuracy on {TESTED:,} new rows: fit {own:.2%}, nearest mean {rival:.2%}")


if __name__ == "__main__":
    main()
