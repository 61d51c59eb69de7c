"""list the pool images that are best labelled next"""

from argparse import ArgumentParser, Namespace

from adsh_prg import spreadsheet
from adsh_prg.cli import flags
from adsh_prg.errors import UserError
from adsh_prg.files import check_output
from adsh_prg.progress import logger


def add_flags(parser: ArgumentParser) -> None:
    flags.add_run(parser)
    parser.add_argument("--count", type=int, default=100, help="how many (default: 100)")
    flags.add_output(parser)


def run(options: Namespace) -> None:
    output = check_output(options.output, options.overwrite, spreadsheet.SUFFIXES)
    if options.count < 1:
        raise UserError(f"--count must be 1 or more, not {options.count}")
    from adsh_prg.inference.collection import frozen_record
    from adsh_prg.inference.suggest import write_suggestions

    opened = flags.open_collection if frozen_record(options.run) else flags.open_run
    count = write_suggestions(opened(options), options.count, output)
    logger.info(f"Wrote {count:,} suggestions to {output}; fill in its label column")
