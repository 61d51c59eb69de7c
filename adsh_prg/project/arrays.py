"""Fits a project's model to arrays in memory, for the `Classifier`."""

from pathlib import Path

from adsh_prg.data.dataset import Dataset
from adsh_prg.errors import Occupied
from adsh_prg.features.datasets import prepared
from adsh_prg.project.graphs import GraphCache
from adsh_prg.project.memory import project_record
from adsh_prg.project.probe_run import ProbeRun
from adsh_prg.project.settings import Given
from adsh_prg.runs import renewal
from adsh_prg.runs.folder import RunFolder
from adsh_prg.runs.ownership import require_free_for_run


def fit_arrays(given: Given, dataset: Dataset, workdir: Path) -> None:
    """It replaces only a model of the same data."""
    require_free_for_run(workdir)
    earlier, settings = project_record(workdir), given.settings()
    dataset = prepared(settings, dataset, settings.split.strangers)
    if earlier and earlier.data != dataset.fingerprint:
        raise Occupied(f"{workdir} holds a different run, of other data; use another workdir")
    probe_run, draft = ProbeRun(settings, dataset, given.automatic), renewal.draft_in(workdir)
    with renewal.renewing(workdir, draft):
        probe_run.fit(RunFolder(draft), GraphCache())
