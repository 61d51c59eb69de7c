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
    from adsh_prg.inference.suggest import check_count, suggest_for_network
    from adsh_prg.runs.saved import current_record

    check_count(options.count)
    if current_record(options.run).config.graph.neighbors:
        table = flags.open_project(options).suggest(options.count).to_dict("list")
    else:
        table = suggest_for_network(flags.open_run(options), options.count)
    spreadsheet.write_table(output, table)
    logger.info(f"Wrote {len(table['path']):,} suggestions to {output}; fill in its label column")
