"""score a run's averaged weights"""

import json
import logging
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from adsh_prg.cli import flags
from adsh_prg.errors import UserError
from adsh_prg.progress import logger

if TYPE_CHECKING:
    from adsh_prg.runs.summary import Summary


def add_flags(parser: ArgumentParser) -> None:
    flags.add_run(parser)
    parser.add_argument("--on", metavar="IMAGES", help="a folder of new, labelled images")
    flags.add_labels(parser)
    parser.add_argument("--json", action="store_true", help="print JSON, with the confusion matrix")


def run(options: Namespace) -> None:
    from adsh_prg.runs.results.text import describe_scores

    if options.json:
        logger.setLevel(logging.WARNING)
    if options.labels and not options.on:
        raise UserError("--labels goes with --on")
    sheet = _on_new_images(options) if options.on else flags.open_run(options).evaluate()
    print(json.dumps(sheet.to_json()) if options.json else describe_scores(sheet).lstrip())


def _on_new_images(options: Namespace) -> "Summary":
    from adsh_prg.data.labels.columns import Columns
    from adsh_prg.inference.new_labels import SETTINGS, evaluate_on

    # These describe the new label files, and so are no overrides of the run.
    columns = Columns(*(options.overrides.pop(f"data.{k}_column", "") for k in Columns._fields))
    settings = {x: options.overrides.pop(x) for x in SETTINGS if x in options.overrides}
    root, *files = (Path(path).expanduser() for path in (options.on, *options.labels))
    return evaluate_on(flags.open_run(options), root, files, columns, settings)
