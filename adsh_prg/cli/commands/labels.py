"""write every photo's label: given, reviewed or predicted"""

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
    labels = flags.open_project(options).labels()
    spreadsheet.write_table(output, labels.to_dict("list"))
    predicted = (labels["source"] == "predicted").sum()
    logger.info(f"Wrote {len(labels):,} photos to {output}; {predicted:,} labels are predictions")
