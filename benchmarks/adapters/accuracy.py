"""Frozen features and adapters on CIFAR-10 under `cadr` 20. A repeated command resumes."""

import argparse
import json
import statistics
from pathlib import Path
from typing import Any

from adsh_prg import Project, process
from adsh_prg.config import load_config
from adsh_prg.data.cache import cache_root
from adsh_prg.training.run import train
from benchmarks.contest import print_table

SIDE = 98
_POOL, _TESTED, _DEVELOPED_ON = 500, 200, 100  # images of each class
_PLAIN = {"prior_correction": False, "fade": 0}
# The steps of the rows that read the pool take about equally long.
ROWS: dict[str, dict[str, Any]] = {
    "frozen": {"data.height": SIDE, "data.width": SIDE},
    "frozen_224": {},
    "labels": {"method": "supervised", "steps": 300},
    "fixmatch": {"method": "fixmatch", **_PLAIN, "steps": 1000},
    "finessl": {"method": "finessl", **_PLAIN, "steps": 650},
    "recommended": {"steps": 1000},
}


def linked_images(cifar: Path, folder: Path, develops: bool) -> Path:
    """Settings are developed on training images outside the pool, and never on test images."""
    for source in sorted((cifar / "train").iterdir()):
        files, tests = sorted(source.iterdir()), sorted((cifar / "test" / source.name).iterdir())
        scored = files[_POOL : _POOL + _DEVELOPED_ON] if develops else tests[:_TESTED]
        for part, chosen in (("train", files[:_POOL]), ("test", scored)):
            (folder / part / source.name).mkdir(parents=True, exist_ok=True)
            for file in chosen:
                if not (link := folder / part / source.name / file.name).is_symlink():
                    link.symlink_to(file.resolve())
    return folder


def summary_of(row: str, seed: int, images: Path, options: argparse.Namespace) -> dict[str, Any]:
    fields = {"split.protocol": "cadr", "split.gamma": 20, "seed": seed} | ROWS[row]
    fields |= json.loads(options.fields)
    workdir = options.workdir / f"{row}-{seed}"
    if row.startswith("frozen"):
        return Project(workdir, photos=images, overrides=fields).fit()
    shared = {"data.source": str(images), "finetune.input_size": SIDE, "report": False}
    config = load_config(
        "adapters", shared | {"eval_every": fields["steps"], "refit": False} | fields
    )
    return train(config, workdir).to_json()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cifar", type=Path, help="a folder with train/CLASS/* and test/CLASS/*")
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS))
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--workdir", type=Path, default=Path("runs/adapters"))
    parser.add_argument("--develop", action="store_true", help="score on other than test images")
    parser.add_argument("--fields", default="{}", help="of the config, as JSON")
    options = parser.parse_args()
    process.log_to_console()
    process.keep_freed_memory()
    process.cache_compilations(cache_root("") / "compiled")
    folder = options.workdir / ("development" if options.develop else "images")
    images = linked_images(options.cifar, folder, options.develop)

    table = []
    for row in options.rows:
        summaries = [summary_of(row, seed, images, options) for seed in options.seeds]
        scores = [100 * summary["balanced_accuracy"] for summary in summaries]
        steps, rate = summaries[0].get("step"), summaries[0].get("steps_per_second")
        cost = [f"{steps:,}", f"{steps / rate / 60:.0f}"] if rate else ["", ""]
        each = ", ".join(f"{score:.1f}" for score in scores)
        table.append([row, *cost, f"{statistics.mean(scores):.1f}", each])
    print_table(["", "steps", "minutes of steps", "balanced accuracy", "by seed"], table)


if __name__ == "__main__":
    main()
