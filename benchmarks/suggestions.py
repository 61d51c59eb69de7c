"""What 30 suggested labels add on the digits, beside 30 random ones. It resumes if stopped."""

import argparse
import dataclasses
from pathlib import Path

import numpy as np

from adsh_prg import process
from adsh_prg.config import load_config
from adsh_prg.data.cache import cache_root
from adsh_prg.data.dataset import UNLABELED, Examples
from adsh_prg.inference.suggest import suggest_for_network
from adsh_prg.inference.trained import TrainedRun
from adsh_prg.reporting.table import Spread
from adsh_prg.training.run import train
from benchmarks.contest import print_table

COUNT, FURTHER_STEPS = 30, 500


def scores(workdir: Path, seed: int) -> list[float]:
    """Balanced accuracy before, and after continuing with each kind of label."""
    first = workdir / f"adsh_prg-{seed}"
    summaries = [train(load_config("digits_mnar", {"seed": seed}), first)]
    run = TrainedRun.open(first)
    dataset, split = run.data()
    unlabeled = np.setdiff1d(split.pool, split.labeled)
    choices = {
        "random": np.random.default_rng(seed).choice(unlabeled, COUNT, replace=False),
        "suggested": list(map(int, suggest_for_network(run, COUNT)["path"])),
    }
    fields = {"seed": seed, "steps": FURTHER_STEPS, "split.protocol": "given", "init_from": first}
    for name, rows in choices.items():
        known = np.isin(np.arange(len(dataset.train.labels)), [*split.labeled, *rows])
        examples = Examples(dataset.train.inputs, np.where(known, dataset.train.labels, UNLABELED))
        more = dataclasses.replace(dataset, train=examples)
        summaries.append(
            train(load_config("digits_mnar", fields), workdir / f"{name}-{seed}", more)
        )
    return [100 * summary.balanced_accuracy for summary in summaries]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workdir", type=Path, default=Path("runs/suggestions"))
    parser.add_argument("--seeds", type=int, nargs="+", default=range(10, 15))
    options = parser.parse_args()
    process.cache_compilations(cache_root("") / "compiled")
    before, *after = np.transpose([scores(options.workdir, seed) for seed in options.seeds])
    rows = [["none", Spread(list(before)).text(), ""]]
    for name, values in zip(("random", "suggested"), after, strict=True):
        gain = Spread(list(values - before)).text("+")
        rows.append([f"{COUNT} {name}", Spread(list(values)).text(), gain])
    print_table(["added labels", "balanced accuracy", "gain"], rows)
    print(f"suggested against random, paired: {Spread(list(after[1] - after[0])).text('+')}")


if __name__ == "__main__":
    main()
