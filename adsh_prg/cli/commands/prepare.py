"""download and cache the data, without training"""

from argparse import ArgumentParser, Namespace

from adsh_prg.cli import flags
from adsh_prg.progress import logger


def add_flags(parser: ArgumentParser) -> None:
    flags.add_config(parser)


def run(options: Namespace) -> None:
    from adsh_prg.config import load_config
    from adsh_prg.config.checks import check_config

    config = load_config(options.config, options.overrides)
    check_config(config)
    from adsh_prg.data.cache import cache_root
    from adsh_prg.training.assembly.resolution import Resolution

    dataset = Resolution(config).dataset
    logger.info(
        f"{config.data.source} is ready in {cache_root(config.data.cache_dir)}: "
        f"{len(dataset.train.labels):,} training and "
        f"{len(dataset.test.labels) if dataset.test else 0:,} test examples "
        f"in {len(dataset.class_names)} classes"
    )
