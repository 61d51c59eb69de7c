"""What each subcommand does. Heavy imports wait until the arguments have passed."""

import json
import logging
import signal
from argparse import Namespace
from pathlib import Path

from ml_collections import ConfigDict

from adsh_prg import process
from adsh_prg.config import load_config
from adsh_prg.config_checks import check_config
from adsh_prg.data.cache import cache_root
from adsh_prg.errors import UserError
from adsh_prg.progress import logger

Overrides = dict[str, str]


def train(options: Namespace, overrides: Overrides) -> None:
    config = load_config(options.config, overrides)
    _join_cluster(options)
    check_config(config)
    _cache_compilations(config)
    from adsh_prg.training import run

    name = f"{Path(options.config).stem}-{config.method.replace(':', '.')}-{config.seed}"
    run.train(config, options.workdir or Path("runs", name))


def prepare(options: Namespace, overrides: Overrides) -> None:
    config = load_config(options.config, overrides)
    check_config(config)
    from adsh_prg.data.sources import load_dataset

    dataset = load_dataset(**config.data)
    logger.info(
        f"{config.data.source} is ready in {cache_root(config.data.cache_dir)}: "
        f"{len(dataset.train.labels):,} training and "
        f"{len(dataset.test.labels) if dataset.test else 0:,} test examples "
        f"in {len(dataset.class_names)} classes"
    )


def evaluate(options: Namespace, overrides: Overrides) -> None:
    from adsh_prg.training import console
    from adsh_prg.training.trained import TrainedRun

    if options.json:
        logger.setLevel(logging.WARNING)
    run = TrainedRun.open(options.run, overrides)
    _cache_compilations(run.config)
    sheet = run.evaluate()
    print(json.dumps(sheet) if options.json else console.closing(sheet).lstrip())


def _cache_compilations(config: ConfigDict) -> None:
    process.cache_compilations(cache_root(config.data.cache_dir) / "compiled")


def _join_cluster(options: Namespace) -> None:
    explicit = (options.coordinator, options.num_processes, options.process_id)
    if not options.cluster and explicit == (None, None, None):
        return
    if not options.cluster and None in explicit:
        raise UserError("--coordinator, --num-processes and --process-id go together")
    if options.coordinator and not options.coordinator.rpartition(":")[2].isdecimal():
        raise UserError(f"--coordinator must be HOST:PORT, not {options.coordinator!r}")
    from adsh_prg.training import cluster, stopping

    cluster.join(
        *explicit,
        detect=options.cluster,
        bind_address=options.bind_address,
        peer_timeout=options.peer_timeout,
    )
    signal.signal(signal.SIGINT, stopping.forward_to_sigterm)
    if not cluster.is_primary():
        logger.setLevel(logging.ERROR)
