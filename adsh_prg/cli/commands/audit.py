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
    from adsh_prg.probe.questions.audit import IN_DOUBT

    doubts = flags.open_project(options).audit()
    spreadsheet.write_table(output, doubts.to_dict("list"), for_people=True)
    doubtful = (doubts["score"] > IN_DOUBT).sum()
    logger.info(f"Wrote {len(doubts):,} labels to {output}; the first {doubtful:,} are in doubt")
