"""look at the photos, label them and retrain, in a local page"""

import contextlib
from argparse import ArgumentParser, Namespace

from adsh_prg.cli import flags
from adsh_prg.errors import Stopped, UserError
from adsh_prg.progress import logger


def add_flags(parser: ArgumentParser) -> None:
    flags.add_run(parser)
    parser.add_argument("--port", type=int, default=0, help="(default: any free one)")
    parser.add_argument("--no-browser", action="store_true", help="only print the URL")


def run(options: Namespace) -> None:
    if not 0 <= options.port < 2**16:
        raise UserError(f"--port must be from 0 to 65535, not {options.port}")
    from adsh_prg.review.browser import open_in_browser
    from adsh_prg.review.server import serving
    from adsh_prg.review.session import Session

    logger.info("Ranking the photos.")
    session = Session(flags.open_project(options))
    with serving(session, options.port) as (server, url):
        print(f"Review at {url}\nLabels are saved as you give them. Ctrl-C ends it.", flush=True)
        if not options.no_browser:
            open_in_browser(url)
        with contextlib.suppress(Stopped):
            server.serve_forever()
