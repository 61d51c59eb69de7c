"""Refuses to merge what is no other copy of the same project."""

from pathlib import Path

from adsh_prg.errors import UserError
from adsh_prg.features.known import KnownPhotos
from adsh_prg.progress import logger
from adsh_prg.project.memory import project_record
from adsh_prg.runs.journal.file import Journal
from adsh_prg.runs.record import Record


def require_copy(folder: Path, record: Record, other: Path) -> None:
    """It writes nothing."""
    theirs = project_record(other)
    if theirs is None:
        raise UserError(f"{other} is not a run folder: it has no config.json")
    if other.samefile(folder):
        raise UserError(f"{other} is this run itself; give another copy of it")
    if record.project != theirs.project or not (record.project or _share_a_past(folder, other)):
        raise UserError(
            f"{other} is no copy of {folder}, but another project. To use its labels here, give "
            f"its review.csv to fit as --labels"
        )
    ours = {Path(file).name for file in record.inputs.data.labels}
    if lacking := [file for file in theirs.inputs.data.labels if Path(file).name not in ours]:
        logger.warning(
            f"label files are not merged, and only {other} has {', '.join(lacking)}; add those "
            "with fit --labels"
        )


def _share_a_past(folder: Path, other: Path) -> bool:
    """Whether two projects without an id share an entry, their data or most photos."""
    ours, theirs = Journal(folder), Journal(other)
    records = [project_record(each) for each in (folder, other)]
    if ours.entries.keys() & theirs.entries.keys() or len({x and x.data for x in records}) == 1:
        return True
    own_files, files = KnownPhotos(folder).files, KnownPhotos(other).files
    return len(own_files & files) > len(files) / 2
