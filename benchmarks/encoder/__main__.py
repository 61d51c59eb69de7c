"""From JPEG files to DINOv2-small's features, beside `transformers`. `make bench` runs it."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image
from sklearn.datasets import load_sample_images

from benchmarks.contest import Contender, compete, print_table, share_one_card

_SIZE = (500, 375)


def write_photos(folder: Path, count: int) -> None:
    """Different crops of scikit-learn's two sample photos."""
    folder.mkdir()
    rng, originals = np.random.default_rng(0), load_sample_images().images
    for number in range(count):
        top, left, bottom, right = rng.integers(1, 150, 4)
        crop = Image.fromarray(originals[number % 2][top:-bottom, left:-right])
        crop.resize(_SIZE).save(folder / f"{number:05}.jpg", quality=90)


def compare(options: argparse.Namespace, scratch: Path) -> None:
    write_photos(scratch / "photos", options.photos)
    weights = options.weights
    if weights == "random":
        weights = str(scratch / "weights")
        program = (
            "import sys, benchmarks.encoder.torch_side as t; t.write_random_weights(sys.argv[1])"
        )
        subprocess.run([options.torch_python, "-c", program, weights], check=True)

    def contender(name: str, python: str, side: str, **job: object) -> Contender:
        files = {"photos": str(scratch / "photos"), "output": str(scratch / f"{name}.npy")}
        return Contender(name, python, f"encoder.{side}", weights=weights, **files, **job)

    rivals = [
        contender(f"{dtype}, batch {n}", options.torch_python, "torch_side", dtype=dtype, batch=n)
        for dtype in ("float32", *options.half)
        for n in options.batches
        if options.torch_python
    ]
    ours = contender("`adsh_prg`", sys.executable, "jax_side", dtype="float32")
    halved = []
    if "bfloat16" in options.half:
        halved.append(contender("`dtype=bfloat16`", sys.executable, "jax_side", dtype="bfloat16"))
    compete([*rivals, ours, *halved], options.rounds, by_part=[ours])

    best = min(rivals or [ours], key=lambda rival: rival.median)
    reference = unit(np.load(scratch / f"{(rivals or [ours])[0].name}.npy"))
    print(f"{options.photos} JPEGs on {ours.facts['device']}, {options.rounds} rounds\n")
    print_table(
        ["", "software", "dtype", "photos a second", "× the best rival", "least cosine"],
        (
            [
                *(each.name, each.facts["software"], each.facts["dtype"]),
                f"{options.photos / each.median:.1f}",
                f"{best.relative_to(each):.2f}",
                f"{(unit(np.load(scratch / f'{each.name}.npy')) * reference).sum(1).min():.5f}",
            ]
            for each in (*rivals, ours, *halved)
        ),
    )
    achieved, peak = ours.facts["flops"] * options.photos / ours.median, ours.facts["peak_flops"]
    print(f"{achieved / 1e9:,.0f} GFLOP/s, {achieved / peak:.0%} of a large matrix product's\n")


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def native_half_types() -> list[str]:
    """Where bfloat16 is emulated, it is several times slower than float32."""
    facts = Path("/proc/cpuinfo")
    return ["bfloat16"] * (facts.exists() and "bf16" in facts.read_text())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--torch-python", help="a Python that has PyTorch and transformers")
    parser.add_argument("--weights", default="facebook/dinov2-small", help="or a folder, or random")
    parser.add_argument("--photos", type=int, default=64)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--batches", type=int, nargs="+", default=[4, 16], help="PyTorch's")
    parser.add_argument("--half", nargs="*", default=native_half_types(), help="further dtypes")
    share_one_card()
    with tempfile.TemporaryDirectory() as scratch:
        compare(parser.parse_args(), Path(scratch))


if __name__ == "__main__":
    main()
