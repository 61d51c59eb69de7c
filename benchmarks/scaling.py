"""The step with ten times the pool, streamed from a mapped file, and with 1,000 classes."""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks import worker
from benchmarks.contest import Contender, compete, print_table

CASES = ((50_000, 10, "resident"), (500_000, 10, "streamed"), (500_000, 1000, "streamed"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ratio", type=int, default=7)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "images.npy")
        images = np.lib.format.open_memmap(path, "w+", np.uint8, (500_000, 32, 32, 3))
        images.reshape(10, 50_000, 32, 32, 3)[:] = worker.random_images(50_000, 10)[0]
        images.flush()
        contenders = [
            Contender(
                f"{count:,} images, {classes:,} classes, {feed}",
                sys.executable,
                "jax_side",
                overrides={
                    "unlabeled_ratio": options.ratio,
                    "device_budget_gb": 0 if feed == "streamed" else 2,
                },
                images=count,
                classes=classes,
                mapped=str(path),
            )
            for count, classes, feed in CASES
        ]
        compete(contenders, options.rounds)

    print(f"64 + {64 * options.ratio} images, {contenders[0].facts['software']}\n")
    print_table(
        ["pool", "ms a step", "relative", "GB outside the mapped file"],
        (
            [
                contender.name,
                f"{1e3 * contender.median:,.0f}",
                f"{contender.relative_to(contenders[0]):.2f}",
                f"{(contender.facts['anonymous_bytes'] or float('nan')) / 1e9:.1f}",
            ]
            for contender in contenders
        ),
    )


if __name__ == "__main__":
    main()
