"""download and cache the data, and show what is understood of it, without training"""

from argparse import ArgumentParser, Namespace

from adsh_prg.cli import flags
from adsh_prg.progress import logger


def add_flags(parser: ArgumentParser) -> None:
    flags.add_config(parser)
    parser.add_argument(
        "--accelerator", action="store_true", help="prepare for a GPU or TPU on another machine"
    )


def run(options: Namespace) -> None:
    from adsh_prg.config import load_config
    from adsh_prg.config.checks import check_config

    config = load_config(options.config, options.overrides)
    check_config(config)
    from adsh_prg.config.loading import settled, to_fields
    from adsh_prg.data.cache import cache_root
    from adsh_prg.data.overview import examples_by_class
    from adsh_prg.features.settings import encoder_names
    from adsh_prg.models.weights.pretrained import Pretrained
    from adsh_prg.training.assembly.automatic import ACCELERATOR, Hardware, by_hardware
    from adsh_prg.training.assembly.resolution import read_data

    here, dataset = read_data(config, ACCELERATOR if options.accelerator else Hardware.here(), {})
    encoders = encoder_names(here["encoder.name"]) if here["encoder.name"] else []
    for source in filter(None, [*encoders, here["model.pretrained"]]):
        Pretrained.find(source).fetch_text_files()
    logger.info(f"\n{examples_by_class(dataset)}\n")
    logger.info(
        f"{config.data.source} is ready in {cache_root(config.data.cache_dir)}: "
        f"{len(dataset.train.labels):,} training and "
        f"{len(dataset.test.labels) if dataset.test else 0:,} test examples "
        f"in {len(dataset.class_names)} classes"
    )
    there = by_hardware(settled(to_fields(config)), ACCELERATOR, {})
    side = "data.default_side"
    if here[side] != there[side] and not (dataset.encoder or config.data.height):
        logger.warning(
            f"this is for {side}={here[side]}, and a GPU or TPU would choose {there[side]}; "
            "to prepare for one, add --accelerator"
        )
