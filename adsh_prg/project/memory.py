"""Joins what a project was given in earlier rounds to what it is given now."""

from pathlib import Path

from adsh_prg.errors import Occupied, UserError
from adsh_prg.files import REVIEW_TABLE
from adsh_prg.progress import logger
from adsh_prg.project.labels.review_file import ReviewTable
from adsh_prg.project.settings import Given
from adsh_prg.runs import renewal
from adsh_prg.runs.folder import RunFolder
from adsh_prg.runs.journal.file import Journal
from adsh_prg.runs.ownership import require_free_for_run
from adsh_prg.runs.record import Record
from adsh_prg.runs.relocation import relocated


def project_record(folder: Path) -> Record | None:
    """That of the project in `folder`, with its paths as they are by now. None if there is none."""
    record = Record.read(RunFolder(renewal.current(folder)))
    if record and record.kind != "project":
        raise Occupied(
            f"{folder} holds a network, and this needs a project; run `adsh-prg fit` on the same "
            "images and labels, with another --workdir"
        )
    return record and relocated(record, folder)


def all_given(record: Record | None, folder: Path, now: Given) -> Given:
    """The run's own review.csv counts through the journal, however else it is given."""

    def is_own(file: str) -> bool:
        return Path(file).resolve() == (folder / REVIEW_TABLE).resolve()

    values = dict(Given.remembered(record).then(now).values)
    values["data.labels"] = [file for file in values["data.labels"] if not is_own(file)]
    if is_own(values.get("data.corrections", "")):
        values["data.corrections"] = ""
    given = Given(values)
    if record:
        _require_remembered_files(record, given, folder)
    return given


def next_round(folder: Path, record: Record | None, now: Given) -> Given:
    """As `all_given`, for a new model. It refuses a folder that this must not be written into."""
    require_free_for_run(folder)
    given = all_given(record, folder, now)
    if record:
        _require_same_photos(record.inputs.data.source, given.values["data.source"], folder)
    if record and (dropped := set(record.inputs.data.labels) - set(given.values["data.labels"])):
        logger.warning(f"this run no longer uses {', '.join(sorted(dropped))}")
    return given


def _require_remembered_files(record: Record, given: Given, folder: Path) -> None:
    """A file from an earlier round is not on the command line, so say where it comes from."""
    earlier, now = record.inputs.data, given.settings().data
    for file in earlier.labels:
        if file in now.labels and not Path(file).exists():
            raise UserError(
                f"{folder} was given the label file {file}, which is gone; restore it, or start "
                "the list anew with an empty --labels= and then name the files that remain"
            )
    if (file := earlier.corrections) and file == now.corrections and not Path(file).exists():
        raise UserError(
            f"{folder} was given the corrections {file}, which are gone; restore that file, or "
            "do without it by --config.data.corrections="
        )


def _holds_decisions(folder: Path) -> bool:
    records, table = Journal(folder).read().photos.values(), folder / REVIEW_TABLE
    if any(record.is_decided or record.is_check for record in records):
        return True
    return table.exists() and bool(ReviewTable.read(table).rows)


def _require_same_photos(earlier: str, source: str, folder: Path) -> None:
    was, now = Path(earlier), Path(source)
    if was.resolve() == now.resolve() or not _holds_decisions(folder):
        return
    if was.exists():
        raise Occupied(
            f"{folder / REVIEW_TABLE} labels the photos of {was}; use another --workdir, or add "
            f"{now} to those by naming both folders"
        )
    logger.warning(f"{now} is taken to be {was}, moved, and gets the labels of {REVIEW_TABLE}")
