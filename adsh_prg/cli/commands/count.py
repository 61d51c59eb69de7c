"""estimate how many images each class has"""

from argparse import ArgumentParser, Namespace

from adsh_prg import spreadsheet
from adsh_prg.cli import flags
from adsh_prg.files import check_output
from adsh_prg.progress import logger


def add_flags(parser: ArgumentParser) -> None:
    flags.add_run(parser)
    flags.add_images(parser)
    flags.add_output(parser)


def run(options: Namespace) -> None:
    output = check_output(options.output, options.overwrite, spreadsheet.SUFFIXES)
    from adsh_prg.inference.batches import classified
    from adsh_prg.inference.count import count_table

    trained = flags.open_run(options)
    own = flags.open_project(options).own_labels() if trained.record.kind == "project" else None
    counts = count_table(trained, classified(trained.predictor, options.images), own)
    spreadsheet.write_table(output, counts)
    total = sum(counts["count"])
    logger.info(f"Wrote the counts of {total:,} images, with 95% intervals, to {output}")
