"""rank the given labels by how likely they are to be wrong"""

from argparse import ArgumentParser, Namespace

from adsh_prg import spreadsheet
from adsh_prg.cli import flags
from adsh_prg.files import check_output
from adsh_prg.progress import logger


def add_flags(parser: ArgumentParser) -> None:
    flags.add_run(parser)
    flags.add_output(parser)


def run(options: Namespace) -> None:
    output = check_output(options.output, options.overwrite, spreadsheet.SUFFIXES)
    from adsh_prg.inference.audit import write_audit

    doubts = write_audit(flags.open_collection(options), output)
    doubtful = sum(doubt.score > 0.5 for doubt in doubts)
    logger.info(f"Wrote {len(doubts):,} labels to {output}; the first {doubtful:,} are in doubt")
