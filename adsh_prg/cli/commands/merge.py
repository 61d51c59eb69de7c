"""add the labels of another copy of a run of fit"""

import gc
from argparse import ArgumentParser, Namespace

from adsh_prg.cli import flags


def add_flags(parser: ArgumentParser) -> None:
    flags.add_run(parser)
    parser.add_argument("other", metavar="OTHER_RUN", help="the copy, which stays as it is")


def run(options: Namespace) -> None:
    gc.disable()  # Every entry stays in use, and each search for garbage would take longer.
    flags.open_project(options).merge(options.other)
