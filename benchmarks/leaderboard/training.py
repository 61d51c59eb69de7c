"""Tunes an entry on held-out training images, then trains its best setting on other seeds."""

import statistics
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ml_collections import ConfigDict

from adsh_prg.runs.folder import Json, RunFolder
from adsh_prg.training.run import train
from benchmarks.leaderboard import entries


class Outcome(NamedTuple):
    setting: entries.Fields
    summaries: dict[str, list[Json]]  # by protocol, then by seed


def words(setting: entries.Fields) -> str:
    return ",".join(f"{name.rpartition('.')[2]}={value}" for name, value in setting.items())


def run_entry(entry: str, workdir: Path, seeds: Sequence[int], archive: str) -> Outcome:
    def summary(setting: entries.Fields, protocol: str, seed: int, holdout: float) -> Json:
        config = entries.config_of(entry, setting, protocol, seed, archive=archive)
        config.data.meant = ("archive",) if archive else ()
        config.split.holdout = holdout
        return finished(config, workdir / entry / words(setting) / f"{protocol}-{seed}")

    def validated(setting: entries.Fields) -> float:
        trial = entries.TUNING_SEED, entries.TUNING_HOLDOUT
        runs = (summary(setting, pool, *trial) for pool in entries.TUNING_POOLS)
        return statistics.fmean(run["balanced_accuracy"] for run in runs)

    candidates = entries.ENTRIES[entry][1]
    best = max(candidates, key=validated) if candidates[1:] else candidates[0]
    return Outcome(best, {p: [summary(best, p, s, 0) for s in seeds] for p in entries.PROTOCOLS})


def run_on_cifar(
    entry: str, setting: entries.Fields, workdir: Path, seed: int, source: str
) -> Json:
    """With the setting that Fashion-MNIST chose."""
    config = entries.config_of(entry, setting, entries.CIFAR, seed, source=source)
    return finished(config, workdir / entry / words(setting) / f"{entries.CIFAR}-{seed}")


def finished(config: ConfigDict, folder: Path) -> Json:
    if not (summary := RunFolder(folder).read("summary")):
        summary = train(config, folder).to_json()
        print(f"{folder}: {summary['balanced_accuracy']:.1%}", flush=True)
    return summary
