"""What each subcommand does. Heavy imports wait until the arguments have passed."""

import json
import logging
import signal
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from ml_collections import ConfigDict

from adsh_prg import process
from adsh_prg.config import load_config
from adsh_prg.config_checks import check_config
from adsh_prg.data.cache import cache_root
from adsh_prg.errors import UserError
from adsh_prg.files import check_output
from adsh_prg.progress import logger

if TYPE_CHECKING:
    from adsh_prg.training.trained import TrainedRun

Overrides = dict[str, str]


def train(options: Namespace, overrides: Overrides) -> None:
    config = load_config(options.config, overrides)
    _join_cluster(options)
    check_config(config)
    _cache_compilations(config)
    from adsh_prg.training import cluster, run

    name = f"{Path(options.config).stem}-{config.method.replace(':', '.')}-{config.seed}"
    workdir = Path(options.workdir or Path("runs", name)).expanduser()
    run.train(config, workdir, profile=options.profile)
    if config.report and cluster.is_primary():
        page, summary = workdir / "report.html", workdir / "summary.json"
        if not page.exists() or page.stat().st_mtime < summary.stat().st_mtime:
            _write_report(workdir)
        logger.info(f"\nReport: {page}")


def prepare(options: Namespace, overrides: Overrides) -> None:
    config = load_config(options.config, overrides)
    check_config(config)
    from adsh_prg.data.sources import load_dataset
    from adsh_prg.training.fine_tuning import with_weights_chosen

    dataset = load_dataset(**with_weights_chosen(config, {}).data)
    logger.info(
        f"{config.data.source} is ready in {cache_root(config.data.cache_dir)}: "
        f"{len(dataset.train.labels):,} training and "
        f"{len(dataset.test.labels) if dataset.test else 0:,} test examples "
        f"in {len(dataset.class_names)} classes"
    )


def evaluate(options: Namespace, overrides: Overrides) -> None:
    from adsh_prg.training import console

    if options.json:
        logger.setLevel(logging.WARNING)
    sheet = _open_run(options, overrides).evaluate()
    print(json.dumps(sheet) if options.json else console.closing(sheet).lstrip())


def predict(options: Namespace, overrides: Overrides) -> None:
    output = check_output(options.output, options.overwrite)
    from adsh_prg.prediction.predict import write_predictions

    count = write_predictions(_open_run(options, overrides).model, options.images, output)
    logger.info(f"Wrote {count:,} predictions to {output}")


def suggest(options: Namespace, overrides: Overrides) -> None:
    output = check_output(options.output, options.overwrite)
    if options.count < 1:
        raise UserError(f"--count must be 1 or more, not {options.count}")
    from adsh_prg.prediction.suggest import write_suggestions

    count = write_suggestions(_open_run(options, overrides), options.count, output)
    logger.info(f"Wrote {count:,} suggestions to {output}; fill in its label column")


def export(options: Namespace, overrides: Overrides) -> None:
    output = check_output(options.output, options.overwrite)
    from adsh_prg.prediction.export import write_export

    write_export(_open_run(options, overrides).model, output)
    logger.info(f"Wrote {output}")


def sweep(options: Namespace, overrides: Overrides) -> None:
    config = load_config(options.config, overrides)
    from adsh_prg import sweeps

    shard = sweeps.parse_shard(options.shard)
    plan = sweeps.plan(config, options.methods, options.seeds, options.vary)
    _cache_compilations(config)
    sweeps.run_sweep(plan, Path(options.workdir).expanduser(), shard)


def report(options: Namespace, overrides: Overrides) -> None:
    if overrides:
        raise UserError("report takes no --config flags")
    logger.info(f"Report: {_write_report(Path(options.run).expanduser())}")


def _write_report(folder: Path) -> Path:
    from adsh_prg.reporting import run_report, sweep_report

    return (sweep_report if (folder / "sweep.json").exists() else run_report).write(folder)


def _open_run(options: Namespace, overrides: Overrides) -> "TrainedRun":
    from adsh_prg.training.trained import TrainedRun

    run = TrainedRun.open(options.run, overrides)
    _cache_compilations(run.config)
    return run


def _cache_compilations(config: ConfigDict) -> None:
    process.cache_compilations(cache_root(config.data.cache_dir) / "compiled")


def _join_cluster(options: Namespace) -> None:
    explicit = (options.coordinator, options.num_processes, options.process_id)
    if not options.cluster and explicit == (None, None, None):
        return
    if not options.cluster and None in explicit:
        raise UserError("--coordinator, --num-processes and --process-id go together")
    if options.coordinator and not options.coordinator.rpartition(":")[2].isdecimal():
        raise UserError(f"--coordinator must be HOST:PORT, not {options.coordinator!r}")
    from adsh_prg.training import cluster, stopping

    cluster.join(
        *explicit,
        detect=options.cluster,
        bind_address=options.bind_address,
        peer_timeout=options.peer_timeout,
    )
    signal.signal(signal.SIGINT, stopping.forward_to_sigterm)
    if not cluster.is_primary():
        logger.setLevel(logging.ERROR)
