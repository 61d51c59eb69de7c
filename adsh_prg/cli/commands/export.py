"""write a model that runs with ONNX Runtime or JAX alone"""

from argparse import ArgumentParser, Namespace

from adsh_prg.cli import flags
from adsh_prg.files import check_output
from adsh_prg.progress import logger


def add_flags(parser: ArgumentParser) -> None:
    flags.add_run(parser)
    flags.add_output(parser)


def run(options: Namespace) -> None:
    output = check_output(options.output, options.overwrite, [".onnx", ".jax", ".bin"])
    from adsh_prg.inference.export import write_export

    write_export(flags.open_run(options).predictor, output)
    logger.info(f"Wrote {output}")
