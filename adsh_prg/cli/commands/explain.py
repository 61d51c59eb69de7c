"""write a heat map for each image, of the parts that speak for its class"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from adsh_prg.cli import flags
from adsh_prg.progress import logger


def add_flags(parser: ArgumentParser) -> None:
    flags.add_run(parser)
    parser.add_argument("images", nargs="+", metavar="IMAGES", help="folders or files")
    parser.add_argument("--output", required=True, metavar="FOLDER")
    parser.add_argument("--label", metavar="CLASS", help="(default: each image's predicted class)")
    parser.add_argument("--overwrite", action="store_true", help="replace earlier heat maps")


def run(options: Namespace) -> None:
    from adsh_prg.data.folders.listing import list_sources
    from adsh_prg.inference.explain import write_explanations

    trained, output = flags.open_run(options), Path(options.output).expanduser()
    root, names = list_sources(options.images)
    table = write_explanations(trained, root, names, output, options.label, options.overwrite)
    for label, file in zip(table["label"], table["file"], strict=True):
        if file:
            logger.info(f"{file}: the bright parts speak for {label!r}")
