"""write the frozen features of images to an .npz"""

from argparse import ArgumentParser, Namespace

from adsh_prg.cli import flags, hosts
from adsh_prg.files import check_output
from adsh_prg.progress import logger


def add_flags(parser: ArgumentParser) -> None:
    parser.epilog = "It takes the --config.data.FIELD flags that say how images are read."
    parser.add_argument("images", nargs="+", metavar="IMAGES", help="folders or files")
    parser.add_argument(
        "--encoder", metavar="NAME[,NAME]", help="OWNER/MODEL on the Hub, or a folder"
    )
    flags.add_output(parser)
    hosts.add_flags(parser)


def run(options: Namespace) -> None:
    output = check_output(options.output, options.overwrite, [".npz"])
    from adsh_prg.project.settings import Given

    named = {"encoder.name": options.encoder} if options.encoder else {}
    settings = Given.read(options.overrides | named).settings()
    hosts.join(options)
    flags.set_up_jax(settings.data.cache_dir)
    from adsh_prg.inference.embed import write_features

    count, size = write_features(settings, options.images, output)
    logger.info(f"Wrote {size:,} features for each of {count:,} images to {output}")
