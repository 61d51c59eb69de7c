"""train methods × seeds, and tabulate the scores"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from adsh_prg.cli import flags
from adsh_prg.errors import UserError


def add_flags(parser: ArgumentParser) -> None:
    flags.add_config(parser)
    parser.add_argument("--workdir", required=True, help="the folder for the runs and tables")
    parser.add_argument("--methods", metavar="A,B", help="default: the config's method")
    parser.add_argument(
        "--row",
        action="append",
        nargs="+",
        default=[],
        metavar=("NAME", "FIELD=VALUE"),
        help="a row with its own method, options and fields; may repeat",
    )
    parser.add_argument("--reference", metavar="NAME", help="the row to compare with: fixmatch")
    parser.add_argument("--seeds", metavar="0,1,2", help="default: the config's seed")
    parser.add_argument(
        "--vary", action="append", default=[], metavar="FIELD=A,B", help="try each; may repeat"
    )
    parser.add_argument("--shard", default="0/1", metavar="I/N", help="run part I (from 0) of N")
    parser.add_argument(
        "--slurm",
        nargs="?",
        const="",
        metavar="OPTIONS",
        help='submit the unfinished runs as a job array: --slurm="--gpus=1 --time=4:00:00"',
    )


def run(options: Namespace) -> None:
    from adsh_prg.config import load_config
    from adsh_prg.sweeps import slurm

    sbatch_options = None
    if options.slurm is not None:
        if options.shard != "0/1":
            raise UserError("--slurm gives each run a task of its own, so leave out --shard")
        sbatch_options = slurm.SbatchOptions.parse(options.slurm)
        slurm.require_commands()
    config = load_config(options.config, options.overrides)
    from adsh_prg.sweeps.planning import choose_reference, parse_shard, plan
    from adsh_prg.sweeps.running import run_sweep
    from adsh_prg.sweeps.submitting import submit_sweep

    shard, workdir = parse_shard(options.shard), Path(options.workdir).expanduser()
    runs = plan(
        config,
        options.methods,
        options.seeds,
        options.vary,
        options.row,
        workdir,
        options.overrides,
    )
    reference = choose_reference(runs, options.reference, bool(options.row))
    if sbatch_options is None:
        flags.set_up_jax(config.data.cache_dir)
        run_sweep(runs, workdir, shard, reference)
    else:
        submit_sweep(runs, workdir, reference, sbatch_options)
