"""The time and the memory that merging two journals takes, by their number of entries."""

import gc
import multiprocessing
import resource
import tempfile
import time
from pathlib import Path

from adsh_prg.files import JOURNAL
from adsh_prg.runs.journal.file import Journal
from adsh_prg.runs.journal.ledger import Ledger
from adsh_prg.runs.journal.lines import line_of
from adsh_prg.runs.journal.state import FOUND_CLASSES, ClassRecord, Entry, PhotoRecord
from benchmarks.contest import print_table

_SIZES, _CLASSES = (10_000, 30_000, 100_000), 10


def write_journal(folder: Path, photos: range, shift: int) -> None:
    """An entry for each photo, whose class depends on the `shift`."""
    folder.mkdir()
    ledger, classes = Ledger(), {n: ClassRecord(f"class {n}") for n in range(_CLASSES)}
    entries = [Entry(FOUND_CLASSES, classes=classes)]
    for number, photo in enumerate(photos):
        record = PhotoRecord(f"{photo}.jpg", f"{photo:032x}", label=(photo + shift) % _CLASSES)
        entries.append(Entry("label", f"label {record.path}", photos={number: record}))
    with open(folder / JOURNAL, "wb") as file:
        for entry in entries:
            ledger.add(content := ledger.content_of(entry))
            file.write(line_of(content))


def merged(scratch: Path) -> list[str]:
    """Seconds, further megabytes, and disputes."""
    gc.disable()  # as the command does
    before, start = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.perf_counter()
    ours = Journal(scratch / "ours")
    ours.merge(Journal(scratch / "theirs").entries.values())
    seconds, disputes = (
        time.perf_counter() - start,
        sum(bool(x.rivals) for x in ours.read().photos.values()),
    )
    megabytes = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024
    return [f"{seconds:.1f}", f"{megabytes:.0f}", f"{disputes:,}"]


def main() -> None:
    rows = []
    for size in _SIZES:
        with (
            tempfile.TemporaryDirectory() as scratch,
            multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool,
        ):
            # They disagree on a tenth of their photos.
            pool.apply(write_journal, (Path(scratch, "ours"), range(size), 0))
            pool.apply(
                write_journal, (Path(scratch, "theirs"), range(size * 9 // 10, size * 19 // 10), 1)
            )
            rows.append([f"{size:,}", *pool.apply(merged, (Path(scratch),))])
    print_table(["entries of each", "seconds", "MB", "disputes"], rows)


if __name__ == "__main__":
    main()
