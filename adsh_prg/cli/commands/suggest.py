"""list the pool images that are best labelled next"""

from argparse import ArgumentParser, Namespace

from adsh_prg.cli import flags
from adsh_prg.errors import UserError
from adsh_prg.progress import logger


def add_flags(parser: ArgumentParser) -> None:
    flags.add_run(parser)
    parser.add_argument("--count", type=int, default=100, help="how many (default: 100)")
    parser.add_argument(
        "--check",
        action="store_true",
        help="draw photos at random, whose labels judge the model and never train it",
    )
    flags.add_recall(parser, "with --check, draw as many as this promise needs")
    flags.add_output(parser)
    flags.add_format(parser)


def run(options: Namespace) -> None:
    from adsh_prg.inference.handover import checked_output

    output = checked_output(options.output, options.overwrite, options.format)
    if options.count < 1:
        raise UserError(f"--count must be 1 or more, not {options.count}")
    from adsh_prg.inference.suggest import check_count, suggest_for_network
    from adsh_prg.runs.saved import current_record

    check_count(options.count)
    recall = flags.read_recall(options)
    if options.check or recall or current_record(options.run).kind == "project":
        project = flags.open_project(options)
        table = project.suggest(options.count, options.check, recall).to_dict("list")
    else:
        table = suggest_for_network(flags.open_run(options), options.count)
    flags.write_labels(options, output, table)
    kind = "checks" if options.check else "suggestions"
    logger.info(f"Wrote {len(table['path']):,} {kind} to {output}; fill in its label column")
