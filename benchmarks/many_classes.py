"""100 classes, each a pair of scikit-learn's digits, with 20 labels down to 1."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits

from adsh_prg import cli

_TRAIN, _TEST = 100, 20  # pairs of each class
_RECIPE = {"model.name": "mlp", "model.depth": 2, "steps": 1500, "batch_size": 64, "report": False}
_RECIPE |= {"threshold": 0.8, "eval_every": 1500, "checkpoint_every": 1500}
_PRIOR = "prior_correction=true"
ROWS = [
    ["fixmatch"],
    ["adsh"],
    ["prg"],
    ["prg, the paper's diagonal", "method=prg", "prg.rivals=99"],
    ["adsh_prg"],
    ["fixmatch+prior", "method=fixmatch", _PRIOR],
    ["recommended, no refit", "method=adsh_prg", _PRIOR, "fade=0.5"],
    ["recommended", "method=adsh_prg", _PRIOR, "fade=0.5", "refit=true"],
]


def write_pairs(path: Path) -> None:
    """No digit stands in both the training and the test set."""
    digits, rng, arrays = load_digits(), np.random.default_rng(0), {}
    in_test = np.arange(len(digits.target)) % 10 < 3
    for part, allowed, count in (("train", ~in_test, _TRAIN), ("test", in_test, _TEST)):
        members = [digits.data[allowed & (digits.target == digit)] for digit in range(10)]
        sides = ([rng.choice(members[d], count) for d in divmod(k, 10)] for k in range(100))
        arrays[f"x_{part}"] = np.concatenate([np.hstack(pair) for pair in sides], dtype=np.float32)
        arrays[f"y_{part}"] = np.repeat(np.arange(100), count)
    np.savez(path, **arrays)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other flags go to the sweep.")
    parser.add_argument("--workdir", default="runs/many_classes")
    options, flags = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as scratch:
        write_pairs(source := Path(scratch, "pairs.npz"))
        fields = {**_RECIPE, "data.source": source, "split.shuffle_classes": True}
        sweep = ["sweep", "--config=digits_mnar", f"--workdir={options.workdir}", "--seeds=0,1,2"]
        rows = [] if "--row" in flags else [word for row in ROWS for word in ("--row", *row)]
        cli.main([*sweep, *(f"--config.{k}={v}" for k, v in fields.items()), *rows, *flags])


if __name__ == "__main__":
    main()
