"""Fits a new model, in a folder whose earlier model stays usable meanwhile."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from ml_collections import ConfigDict

from adsh_prg.config.checks import check_config
from adsh_prg.config.choices import Choices
from adsh_prg.config.datasets import facts_of
from adsh_prg.config.loading import updated
from adsh_prg.errors import Occupied, UserError
from adsh_prg.parallel import cluster
from adsh_prg.progress import logger
from adsh_prg.project.probe_run import GraphCache, ProbeRun
from adsh_prg.project.settings import is_probe, without_trainer_fields
from adsh_prg.runs import renewal
from adsh_prg.runs.folder import Json, RunFolder
from adsh_prg.runs.ownership import CORRECTIONS, require_free_for_run
from adsh_prg.runs.record import Record, shared_record
from adsh_prg.runs.relocation import moved_fields
from adsh_prg.runs.results.text import describe_scores
from adsh_prg.runs.results.writing import write_record

_REMEMBERED = ("class_names", "labeled_counts", "balanced_accuracy", "per_class_recall")
_LONGEST_HISTORY = 100


class TooFewLabels(UserError):
    """The images are embedded and the run is recorded, but it has no model."""


def fit(config: ConfigDict, workdir: Path, graphs: GraphCache) -> Json:
    """Returns the summary."""
    config, earlier = _prepared(config, workdir)
    draft = _draft_in(workdir)
    choices = _choices(config, draft)
    if len(choices.dataset.class_names) < 2:
        if earlier and earlier.has_model:
            raise UserError(
                f"there are labels for {len(choices.dataset.class_names)} class(es), and {workdir} "
                "holds a model; pass its --labels again, or use another --workdir"
            )
        _record_without_model(choices, workdir, draft)
        raise TooFewLabels("the images are embedded, and a model needs labels of two classes")
    if earlier and (gone := set(earlier.config.data.labels) - set(choices["data.labels"])):
        logger.warning(f"unlike the earlier model, this one does not use {', '.join(sorted(gone))}")

    fit_in = _fit_directly if is_probe(config) else _fit_with_trainer
    summary = fit_in(choices, workdir, draft, graphs)
    logger.info(describe_scores(summary))
    return summary


def create(config: ConfigDict, workdir: Path) -> None:
    """Embeds the images, and records the run without fitting a model."""
    config, _ = _prepared(config, workdir)
    draft = _draft_in(workdir)
    _record_without_model(_choices(config, draft), workdir, draft)


def _prepared(config: ConfigDict, workdir: Path) -> tuple[ConfigDict, Record | None]:
    """The config with what the folder adds to it, and the run that it will replace."""
    check_config(config)
    if config.checkpoint_dir or not config.encoder.name:
        raise UserError("fit needs encoder.name and no checkpoint_dir; use train --config=frozen")
    if is_probe(config):
        config = without_trainer_fields(config)
    earlier = shared_record(lambda: _earlier_record(workdir))
    if earlier:
        _require_same_project(earlier, config, workdir)
        if earlier.config.data.window and config.data.window is None:
            # Another window would embed every image again.
            config = updated(config, {"data.window": earlier.config.data.window})
    if cluster.on_primary((workdir / CORRECTIONS).is_file) and not config.data.corrections:
        config = updated(config, {"data.corrections": str(workdir / CORRECTIONS)})
    return config, earlier


def _draft_in(workdir: Path) -> RunFolder:
    return RunFolder(cluster.on_primary(lambda: str(renewal.draft_in(workdir))))


def _choices(config: ConfigDict, draft: RunFolder) -> Choices:
    if is_probe(config):
        return Choices(config, needs_labels=False)
    from adsh_prg.training import run  # A probe has no use for it, and it is slow to import.

    run.check_runnable(config)
    return run.resolve(config, draft, None, needs_labels=False)


def _fit_directly(choices: Choices, workdir: Path, draft: RunFolder, graphs: GraphCache) -> Json:
    probe_run = ProbeRun(choices)
    probe_run.record = _located(probe_run.record, workdir)
    with _replacing_run(workdir, draft):
        logger.info(probe_run.describe(workdir))
        return probe_run.fit(draft if cluster.is_primary() else None, graphs)


def _fit_with_trainer(choices: Choices, workdir: Path, draft: RunFolder, _: GraphCache) -> Json:
    from adsh_prg.training import run
    from adsh_prg.training.assembly.resolution import Resolution
    from adsh_prg.training.monitoring import console

    assert isinstance(choices, Resolution)
    planned = run.plan_resolved(choices, draft)
    with _replacing_run(workdir, draft):
        logger.info(console.opening(planned.experiment, workdir))
        return run.train_to_end(planned._replace(record=_located(planned.record, workdir)))


def _record_without_model(choices: Choices, workdir: Path, draft: RunFolder) -> None:
    facts = {"automatic": choices.open_fields, **facts_of(choices.dataset), "split": ""}
    record = _located(Record(choices.resolved(), facts), workdir)
    with _replacing_run(workdir, draft):
        cluster.on_primary(lambda: write_record(draft, choices.dataset, record))


def _located(record: Record, workdir: Path) -> Record:
    """So that the photos can be found again once everything has moved."""
    return record.with_facts(folder=os.path.abspath(workdir))


@contextlib.contextmanager
def _replacing_run(workdir: Path, draft: RunFolder) -> Iterator[None]:
    with contextlib.ExitStack() as held:
        cluster.on_primary(lambda: held.enter_context(renewal.renewing(workdir, draft.path)))
        yield
        cluster.on_primary(lambda: _extend_history(RunFolder(workdir), draft))


def _earlier_record(workdir: Path) -> Record | None:
    require_free_for_run(workdir)
    record = Record.read(RunFolder(renewal.current(workdir)))
    if record and (not record.config.encoder.name or record.config.checkpoint_dir):
        raise Occupied(f"{workdir} holds a run that fit cannot replace; use another --workdir")
    if record is None:
        return None
    return Record(updated(record.config, moved_fields(record, workdir)), record.facts)


def _require_same_project(earlier: Record, config: ConfigDict, workdir: Path) -> None:
    was, now = Path(earlier.config.data.source), Path(config.data.source).expanduser()
    if (workdir / CORRECTIONS).exists() and was.resolve() != now.resolve():
        if was.exists():
            raise Occupied(
                f"{workdir / CORRECTIONS} labels the photos of {was}; use another --workdir"
            )
        logger.warning(f"{now} is taken to be {was}, moved, and gets the labels of {CORRECTIONS}")
    files = [file for file in earlier.config.data.labels if Path(file).exists()]
    if files and not config.data.labels:
        raise UserError(
            f"{workdir} was trained with {', '.join(files)}; pass its --labels again, or use "
            "another --workdir"
        )


def _extend_history(earlier: RunFolder, draft: RunFolder) -> None:
    summary = draft.read("summary")
    if summary is None:
        return
    models = (earlier.read("history") or {"models": []})["models"]
    entry = {key: summary[key] for key in _REMEMBERED}
    if entry not in models[-1:]:
        models.append(entry)
    draft.write("history", {"models": models[-_LONGEST_HISTORY:]}, indent=None)
