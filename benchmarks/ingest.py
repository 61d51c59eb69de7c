"""Time and memory to read a folder for the first time, by its size, and for large photos.

With a Parquet file as its argument, it reads that, and then ten shards of that size.
"""

import io
import multiprocessing
import shutil
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.parquet
from PIL import Image

from adsh_prg.data.sources import load_dataset
from benchmarks.contest import print_table
from benchmarks.worker import anonymous_bytes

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


def ingest(root: Path, source: str, label_files: list[str]) -> list[float]:
    """Both times, and the most memory. The mapped cache does not count, since Linux can drop it."""
    import scipy.sparse.csgraph  # noqa: F401  Its import would hide the cost of a small folder.

    times, peak = [], 0

    def watch_memory() -> None:
        nonlocal peak
        while True:
            peak = max(peak, anonymous_bytes() or 0)
            time.sleep(0.02)

    threading.Thread(target=watch_memory, daemon=True).start()
    for _ in range(2):
        start = time.perf_counter()
        load_dataset(source, label_files, cache_dir=f"{root}/cache")
        times.append(time.perf_counter() - start)
    return [*times, peak]


def in_fresh_process(function: Callable[..., Any], *arguments: Any) -> Any:
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(function, arguments)


def figures(count: int, root: Path, source: Path, label_files: list[str]) -> list[str]:
    first, again, peak = in_fresh_process(ingest, root, str(source), label_files)
    return [f"{first:.1f}", f"{count / first:,.0f}", f"{again:.1f}", f"{peak / 1e6:.0f}"]


def folder_row(root: Path, count: int, size: tuple[int, int]) -> list[str]:
    in_fresh_process(write_folder, root, count, size)
    kilobytes = (root / "photos/0.jpg").stat().st_size / 1e3
    name = f"{count:,} JPEGs of {size[0]} × {size[1]}, {kilobytes:,.0f} kB"
    return [name, *figures(count, root, root / "photos", [f"{root}/labels.csv"])]


def parquet_row(root: Path, file: Path, shards: int) -> list[str]:
    (root / "shards").mkdir()
    for number in range(shards):
        shutil.copy(file, root / f"shards/train-{number:05d}-of-{shards:05d}.parquet")
    count = shards * pyarrow.parquet.read_metadata(file).num_rows
    return [f"{count:,} in Parquet", *figures(count, root, root / "shards", [])]


def main() -> None:
    if sys.argv[1:]:
        cases = [partial(parquet_row, file=Path(sys.argv[1]), shards=count) for count in (1, 10)]
    else:
        cases = [partial(folder_row, count=count, size=size) for count, size in CASES]
    rows = []
    for case in cases:
        with tempfile.TemporaryDirectory() as folder:
            rows.append(case(Path(folder)))
    print_table(["images", "seconds", "images a second", "seconds next time", "peak MB"], rows)


if __name__ == "__main__":
    main()
