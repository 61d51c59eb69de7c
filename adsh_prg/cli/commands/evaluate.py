"""score a run's averaged weights"""

import json
import logging
from argparse import ArgumentParser, Namespace

from adsh_prg.cli import flags
from adsh_prg.progress import logger


def add_flags(parser: ArgumentParser) -> None:
    flags.add_run(parser)
    parser.add_argument("--json", action="store_true", help="print JSON, with the confusion matrix")


def run(options: Namespace) -> None:
    from adsh_prg.training.monitoring import console

    if options.json:
        logger.setLevel(logging.WARNING)
    sheet = flags.open_run(options).evaluate()
    print(json.dumps(sheet) if options.json else console.closing(sheet).lstrip())
