"""write a model that runs with ONNX Runtime or JAX alone"""

from argparse import ArgumentParser, Namespace

from adsh_prg.cli import flags
from adsh_prg.files import check_output
from adsh_prg.progress import logger


def add_flags(parser: ArgumentParser) -> None:
    flags.add_run(parser)
    flags.add_output(parser)
    parser.add_argument(
        "--unknown",
        action="store_true",
        help="add the output familiarity; the file then holds features of the training images",
    )
    flags.add_promises(parser)
    parser.add_argument(
        "--input",
        choices=("uint8", "float"),
        default="uint8",
        help="the type of its pixels, which run from 0 to 255 either way (default: uint8)",
    )


def run(options: Namespace) -> None:
    output = check_output(options.output, options.overwrite, [".onnx", ".jax", ".bin"])
    from adsh_prg.inference.export import write_export
    from adsh_prg.inference.promise import Promise
    from adsh_prg.inference.unknown import Unknown

    trained = flags.open_run(options)
    unknown = Unknown.of(trained.folder) if options.unknown else None
    promise = Promise.of(trained, options.precision, flags.read_recall(options))
    write_export(trained.predictor, output, unknown, promise, options.input == "float")
    logger.info(f"Wrote {output}")
