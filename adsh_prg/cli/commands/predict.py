"""classify images into a CSV"""

from argparse import ArgumentParser, Namespace

from adsh_prg import spreadsheet
from adsh_prg.cli import flags
from adsh_prg.files import check_output
from adsh_prg.progress import logger


def add_flags(parser: ArgumentParser) -> None:
    flags.add_run(parser)
    parser.add_argument("images", nargs="+", metavar="IMAGES", help="folders, files or an .npy")
    flags.add_output(parser)


def run(options: Namespace) -> None:
    output = check_output(options.output, options.overwrite, spreadsheet.SUFFIXES)
    from adsh_prg.inference.predict import write_predictions

    count = write_predictions(flags.open_run(options).predictor, options.images, output)
    logger.info(f"Wrote {count:,} predictions to {output}")
