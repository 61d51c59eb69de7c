"""Time and memory to read a folder for the first time, by its size, and for large photos."""

import io
import multiprocessing
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

from adsh_prg.data.sources import load_dataset
from benchmarks.contest import print_table
from benchmarks.worker import host_peak_bytes

CASES = ((3_000, (64, 64)), (30_000, (64, 64)), (100, (4000, 3000)))


def write_folder(root: Path, count: int, size: tuple[int, int]) -> None:
    """Smooth shapes under grain, which compress about as a photo does."""
    rng, files = np.random.default_rng(0), []
    for _ in range(2):
        shapes = Image.fromarray(rng.integers(0, 230, (8, 8, 3), np.uint8)).resize(size)
        grain = rng.integers(0, 20, (*size[::-1], 1), np.uint8)
        files.append(io.BytesIO())
        Image.fromarray(np.asarray(shapes) + grain).save(files[-1], "JPEG", quality=90)
    (root / "photos").mkdir()
    for number in range(count):
        (root / f"photos/{number}.jpg").write_bytes(files[number % 2].getvalue())
    (root / "labels.csv").write_text("path,label\n0.jpg,a\n1.jpg,b\n")


def ingest(root: Path) -> list[float]:
    import scipy.sparse.csgraph  # noqa: F401  Its import would hide the cost of a small folder.

    times = []
    for _ in range(2):
        start = time.perf_counter()
        load_dataset(f"{root}/photos", [f"{root}/labels.csv"], cache_dir=f"{root}/cache")
        times.append(time.perf_counter() - start)
    return [*times, host_peak_bytes()]


def main() -> None:
    rows = []
    for count, size in CASES:
        fresh_processes = multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1)
        with tempfile.TemporaryDirectory() as folder, fresh_processes as pool:
            pool.apply(write_folder, (Path(folder), count, size))
            first, again, peak = pool.apply(ingest, (Path(folder),))
            kilobytes = Path(folder, "photos/0.jpg").stat().st_size / 1e3
        figures = [f"{first:.1f}", f"{count / first:,.0f}", f"{again:.1f}", f"{peak / 1e6:.0f}"]
        rows.append([f"{count:,} of {size[0]} × {size[1]}, {kilobytes:,.0f} kB", *figures])
    print_table(["JPEGs", "seconds", "images a second", "seconds next time", "peak MB"], rows)


if __name__ == "__main__":
    main()
