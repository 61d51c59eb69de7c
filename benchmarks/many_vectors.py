"""The time and memory of `fit` on 20,000 and on 200,000 vectors of DINOv2-small's size."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.contest import print_table

FEATURES, CLASSES, LABELS = 384, 10, 100


def write_vectors(path: Path, count: int) -> None:
    rng, truth = np.random.default_rng(0), np.arange(count) % CLASSES
    vectors = 0.3 * rng.standard_normal((CLASSES, FEATURES), np.float32)[truth]
    vectors += rng.standard_normal(vectors.shape, np.float32)
    np.savez(path, x_train=vectors, y_train=np.where(np.arange(count) < LABELS, truth, -1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--counts", type=int, nargs="+", default=[20_000, 200_000])
    rows = []
    for count in parser.parse_args().counts:
        with tempfile.TemporaryDirectory() as scratch:
            write_vectors(Path(scratch, "vectors.npz"), count)
            fit = ["fit", "vectors.npz", "--config.data.cache_dir=cache"]
            start = time.perf_counter()
            child = subprocess.Popen(
                [sys.executable, "-m", "adsh_prg", *fit], cwd=scratch, stdout=subprocess.DEVNULL
            )
            _, status, usage = os.wait4(child.pid, 0)
            if status:
                raise SystemExit(f"fit failed on {count:,} vectors")
            seconds = time.perf_counter() - start
        rows.append([f"{count:,}", f"{seconds:.0f}", f"{usage.ru_maxrss / 2**20:.1f}"])
    print_table(["vectors", "seconds", "peak GB"], rows)


if __name__ == "__main__":
    main()
