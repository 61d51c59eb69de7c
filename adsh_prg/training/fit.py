"""Trains anew on frozen features, in a folder whose earlier model stays usable meanwhile."""

import contextlib
from pathlib import Path

from ml_collections import ConfigDict

from adsh_prg.config.loading import updated
from adsh_prg.errors import Occupied, UserError
from adsh_prg.parallel import cluster
from adsh_prg.progress import logger
from adsh_prg.runs import renewal
from adsh_prg.runs.folder import Json, RunFolder
from adsh_prg.runs.ownership import CORRECTIONS, require_free_for_run
from adsh_prg.runs.record import Record
from adsh_prg.training import run
from adsh_prg.training.assembly.data import facts_of
from adsh_prg.training.monitoring import console
from adsh_prg.training.summary import describe_data

_REMEMBERED = ("class_names", "labeled_counts", "balanced_accuracy", "per_class_recall")
_LONGEST_HISTORY = 100


def fit(config: ConfigDict, workdir: Path) -> Json | None:
    """Returns the summary, or None if the labels do not name two classes yet."""
    run.check_runnable(config)
    if config.checkpoint_dir or not config.encoder.name:
        raise UserError("fit needs encoder.name and no checkpoint_dir; use train --config=frozen")
    earlier = run.shared_record(lambda: _earlier_record(workdir))
    if earlier:
        _require_same_project(earlier, config, workdir)
        if earlier.config.data.window and config.data.window is None:
            # Another window would embed every image again.
            config = updated(config, {"data.window": earlier.config.data.window})
    if cluster.on_primary((workdir / CORRECTIONS).is_file) and not config.data.corrections:
        config = updated(config, {"data.corrections": str(workdir / CORRECTIONS)})
    draft = RunFolder(cluster.on_primary(lambda: str(renewal.draft_in(workdir))))
    resolution = run.resolve(config, draft, None, needs_labels=False)
    dataset, planned = resolution.dataset, None
    if len(dataset.class_names) > 1:
        planned = run.plan_resolved(resolution, draft)
    elif earlier and earlier.has_model:
        raise UserError(
            f"there are labels for {len(dataset.class_names)} class(es), and {workdir} holds a "
            "model; pass its --labels again, or use another --workdir"
        )
    if earlier and (gone := set(earlier.config.data.labels) - set(resolution["data.labels"])):
        logger.warning(f"unlike the earlier model, this one does not use {', '.join(sorted(gone))}")

    with contextlib.ExitStack() as held:
        cluster.on_primary(lambda: held.enter_context(renewal.renewing(workdir, draft.path)))
        if not planned:
            facts = {"automatic": resolution.open_fields, **facts_of(dataset), "split": ""}
            record = Record(resolution.resolved(), facts)
            return cluster.on_primary(lambda: describe_data(dataset, draft, record))
        logger.info(console.opening(planned.experiment, workdir))
        summary = run.train_to_end(planned)
        cluster.on_primary(lambda: _extend_history(RunFolder(workdir), draft, summary))
    logger.info(console.closing(summary))
    return summary


def _earlier_record(workdir: Path) -> Record | None:
    require_free_for_run(workdir)
    record = Record.read(RunFolder(renewal.current(workdir)))
    if record and (not record.config.encoder.name or record.config.checkpoint_dir):
        raise Occupied(f"{workdir} holds a run that fit cannot replace; use another --workdir")
    return record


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


def _extend_history(earlier: RunFolder, draft: RunFolder, summary: Json) -> None:
    models = (earlier.read("history") or {"models": []})["models"]
    entry = {key: summary[key] for key in _REMEMBERED}
    if entry not in models[-1:]:
        models.append(entry)
    draft.write("history", {"models": models[-_LONGEST_HISTORY:]}, indent=None)
