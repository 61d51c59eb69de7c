"""train, or resume the same run"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from adsh_prg.cli import flags, hosts


def add_flags(parser: ArgumentParser) -> None:
    flags.add_config(parser)
    parser.add_argument("--workdir", help="the run folder (default: runs/CONFIG-METHOD-SEED)")
    parser.add_argument(
        "--profile", action="store_true", help="trace a few steps to WORKDIR/profile"
    )
    hosts.add_flags(parser)


def run(options: Namespace) -> None:
    from adsh_prg.config import load_config
    from adsh_prg.config.checks import check_config

    config = load_config(options.config, options.overrides)
    hosts.join(options)  # before anything touches a device
    check_config(config)
    flags.set_up_jax(config.data.cache_dir)
    from adsh_prg.config.method_options import warn_of_unused
    from adsh_prg.parallel import cluster
    from adsh_prg.runs.saved import current_record
    from adsh_prg.training.run import train

    warn_of_unused([config])
    name = f"{Path(options.config).stem}-{config.method.replace(':', '.')}-{config.seed}"
    workdir = Path(options.workdir or Path("runs", name)).expanduser()
    train(config, workdir, profile=options.profile, typed=options.overrides)
    if cluster.is_primary() and current_record(workdir).fields["report"]:
        flags.write_report(workdir)
