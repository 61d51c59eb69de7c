"""train, or resume the same run"""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from adsh_prg.cli import flags, hosts
from adsh_prg.progress import logger

if TYPE_CHECKING:
    from ml_collections import ConfigDict


def add_flags(parser: ArgumentParser) -> None:
    flags.add_config(parser)
    parser.add_argument("--workdir", help="the run folder (default: runs/CONFIG-METHOD-SEED)")
    parser.add_argument(
        "--profile", action="store_true", help="trace a few steps to WORKDIR/profile"
    )
    hosts.add_flags(parser)


def run(options: Namespace) -> None:
    from adsh_prg.config import load_config

    config = load_config(options.config, options.overrides)
    start(options, config)
    from adsh_prg.parallel import cluster
    from adsh_prg.training.run import train

    name = f"{Path(options.config).stem}-{config.method.replace(':', '.')}-{config.seed}"
    workdir = Path(options.workdir or Path("runs", name)).expanduser()
    train(config, workdir, profile=options.profile)
    if config.report and cluster.is_primary():
        write_report(workdir)


def start(options: Namespace, config: "ConfigDict") -> None:
    """Joins the other hosts before anything touches a device."""
    from adsh_prg.config.checks import check_config

    hosts.join(options)
    check_config(config)
    flags.set_up_jax(config)
    from adsh_prg.config.method_options import warn_of_unused

    warn_of_unused([config])


def write_report(workdir: Path) -> None:
    page, summary = workdir / "report.html", workdir / "summary.json"
    if not page.exists() or page.stat().st_mtime < summary.stat().st_mtime:
        from adsh_prg.reporting import run_report

        run_report.write(workdir)
    logger.info(f"\nReport: {page}")
