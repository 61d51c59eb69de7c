"""write every photo's label: given, reviewed or predicted"""

from argparse import ArgumentParser, Namespace

from adsh_prg.cli import flags
from adsh_prg.progress import logger


def add_flags(parser: ArgumentParser) -> None:
    flags.add_run(parser)
    flags.add_output(parser)
    flags.add_format(parser)


def run(options: Namespace) -> None:
    from adsh_prg.inference.handover import checked_output

    output = checked_output(options.output, options.overwrite, options.format)
    labels = flags.open_project(options).labels()
    flags.write_labels(options, output, labels.to_dict("list"))
    predicted = (labels["source"] == "predicted").sum()
    logger.info(f"Wrote {len(labels):,} photos to {output}; {predicted:,} labels are predictions")
