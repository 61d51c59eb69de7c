"""Every method on Fashion-MNIST under three pools. Run it with `make accuracy`; it resumes."""

import argparse
import itertools
import sys
from pathlib import Path

import numpy as np

from adsh_prg import process
from adsh_prg.config import load_config
from adsh_prg.data.cache import cache_root
from adsh_prg.errors import Stopped, UserError
from adsh_prg.methods.registry import BUNDLED
from adsh_prg.reporting.table import Spread
from adsh_prg.runs.folder import RunFolder
from adsh_prg.sweeps.planning import parse_shard
from adsh_prg.training.run import train
from benchmarks.contest import print_table

_LONG_TAIL = {
    "split.protocol": "long_tail",
    "split.gamma": 100,
    "split.head_labels": 500,
    "split.pool_head": 4000,
}
PROTOCOLS = {
    "cadr": {"split.protocol": "cadr", "split.gamma": 50},
    "long_tail": _LONG_TAIL,
    "reversed": {**_LONG_TAIL, "split.pool_shape": "reversed"},
}
_PRIOR = {"prior_correction": True}
SETTINGS = {
    **{method: {"method": method} for method in BUNDLED},
    "simpro+t1": {"method": "simpro", "method_options.strength": 1.0},
    **{
        f"{method}+prior": {"method": method, **_PRIOR}
        for method in ("supervised", "fixmatch", "adsh", "prg", "adsh_prg")
    },
    "recommended": {"method": "adsh_prg", "fade": 0.5, **_PRIOR},
}
PAIRS = (
    *(("recommended", other) for other in ("simpro", "fixmatch+prior", "adsh_prg+prior")),
    *(("adsh_prg", other) for other in ("adsh", "prg")),
)


def run(options: argparse.Namespace, setting: str, protocol: str, seed: int) -> None:
    fields = {
        "seed": seed,
        "split.shuffle_classes": True,
        "split.holdout": options.holdout,
        "data.archive": options.archive,
    }
    config = load_config("fashion_mnist_mnar", fields | SETTINGS[setting] | PROTOCOLS[protocol])
    config.eval_every = config.checkpoint_every = config.steps
    summary = train(config, options.workdir / protocol / f"{setting}-{seed}")
    print(f"{setting}, {protocol}, seed {seed}: {summary['balanced_accuracy']:.1%}", flush=True)


def score(workdir: Path, setting: str, protocol: str, seed: int) -> float:
    summary = RunFolder(workdir / protocol / f"{setting}-{seed}").read("summary")
    return 100 * summary["balanced_accuracy"] if summary else np.nan


def print_results(scores: dict[str, np.ndarray]) -> None:
    """`scores` are [protocol, seed]. Runs of one seed share their class order, so seeds pair."""

    def difference(setting: str, other: str) -> str:
        gains = Spread((scores[setting] - scores[other]).mean(0).tolist())
        return f"{gains.mean:+.1f} ± {(gains.std or np.nan) / np.sqrt(len(gains.values)):.1f}"

    print_table(
        ["", *PROTOCOLS, "mean", "against FixMatch"],
        (
            [
                f"`{setting}`",
                *(Spread(row.tolist()).text() for row in values),
                f"{values.mean():.1f}",
                "" if setting == "fixmatch" else difference(setting, "fixmatch"),
            ]
            for setting, values in scores.items()
        ),
    )
    for setting, other in PAIRS:
        print(f"{setting} against {other}: {difference(setting, other)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workdir", type=Path, default=Path("runs/accuracy"))
    parser.add_argument("--seeds", type=int, nargs="+", default=range(3))
    parser.add_argument("--holdout", type=float, default=0.0, help="score on training images")
    parser.add_argument("--archive", default="", help="a local copy of Fashion-MNIST")
    parser.add_argument("--shard", default="0/1", type=parse_shard, help="I/N: one of N parts")
    options = parser.parse_args()
    process.keep_freed_memory()
    process.cache_compilations(cache_root("") / "compiled")
    runs = list(itertools.product(SETTINGS, PROTOCOLS, options.seeds))
    for case in runs[options.shard.number :: options.shard.total]:
        run(options, *case)

    scores = np.array([score(options.workdir, *case) for case in runs])
    if missing := np.isnan(scores).sum():
        print(f"{missing} runs of other shards are unfinished; the last to end prints the table.")
    else:
        by_setting = scores.reshape(len(SETTINGS), len(PROTOCOLS), -1)
        print_results(dict(zip(SETTINGS, by_setting, strict=True)))


if __name__ == "__main__":
    try:
        main()
    except UserError as error:
        sys.exit(f"error: {error}")
    except Stopped as stop:
        sys.exit(str(stop))
