"""classify images into a CSV"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from adsh_prg import spreadsheet
from adsh_prg.cli import flags
from adsh_prg.errors import UserError
from adsh_prg.files import check_output
from adsh_prg.progress import logger


def add_flags(parser: ArgumentParser) -> None:
    flags.add_run(parser)
    flags.add_images(parser)
    flags.add_output(parser)
    parser.add_argument("--unknown", action="store_true", help="give unfamiliar images no label")
    parser.add_argument(
        "--keep",
        type=float,
        metavar="SHARE",
        help="of familiar images that --unknown still labels (default: 0.95)",
    )
    flags.add_promises(parser)
    parser.add_argument("--sort-into", metavar="DIR", help="copy the images into class folders")


def run(options: Namespace) -> None:
    output = check_output(options.output, options.overwrite, spreadsheet.SUFFIXES)
    if options.keep is not None and not (options.unknown and 0 < options.keep <= 1):
        raise UserError("--keep goes with --unknown, and must be above 0 and at most 1")
    from adsh_prg.inference.batches import is_array
    from adsh_prg.inference.predict import write_predictions
    from adsh_prg.inference.promise import Promise
    from adsh_prg.inference.sorting import Sorter
    from adsh_prg.inference.unknown import Unknown
    from adsh_prg.probe.questions.familiarity import USUAL_KEEP

    if options.sort_into and is_array(options.images):
        raise UserError("--sort-into copies files, and an .npy has none")
    trained, sorter = flags.open_run(options), None
    unknown = Unknown.of(trained.folder, options.keep or USUAL_KEEP) if options.unknown else None
    promise = Promise.of(trained, options.precision, flags.read_recall(options))
    if options.sort_into:
        folder = Path(options.sort_into).expanduser()
        sorter = Sorter(folder, trained.predictor.class_names, options.images)
    count = write_predictions(
        trained.predictor, options.images, output, unknown, sorter, promise, trained.folder
    )
    logger.info(f"Wrote {count:,} predictions to {output}")
