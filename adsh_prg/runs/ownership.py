"""Whose a folder is. That is decided once, before anything in it is written."""

import contextlib
import json
import zipfile
from collections.abc import Sequence
from pathlib import Path

from adsh_prg.errors import Occupied
from adsh_prg.files import JOURNAL, KNOWN_PHOTOS, REVIEW_TABLE, require_local
from adsh_prg.runs.folder import KEYS, RunFolder

READY = ".adsh_prg_ready"  # a whole new run that is being moved into place
# A key of sweep.json. While it is false, files with the comparison's names are the user's.
OWNS_COMPARISON = "comparison"
_COMPARISON = ("comparison.md", "comparison.csv", "comparison.tex")
_REPORT = ("report.html", "figures")
_RUN_STEMS = ("config", "split", "lineage", "summary", "failure", "history")
_RUN_NAMES = (
    *(f"{stem}.json" for stem in _RUN_STEMS),
    *("metrics.jsonl", "events.out.tfevents.*", "arrays.npz", "views.npz", "skipped.csv"),
    *("folds.npz", "photos.npz", "references.npz", "refit.npz", "probe.npz"),
    *("labeled_paths.npz", "unseen_answers.npz", "callback_state.json"),
    *("sample_answers.npz", "covered_photos.npz", "split_labeled.txt"),
    *("checkpoints", "profile"),
    *_REPORT,
)
# Not every run writes these, so a user may have taken the name. Each of ours holds this word.
_MARKS = {
    KNOWN_PHOTOS: "looks.npy",
    "photos.npz": "guess.npy",
    "folds.npz": "logits.npy",
    "references.npz": "crowding.npy",
    "refit.npz": "kernel.npy",
    "probe.npz": "params.head.kernel.npy",
    "labeled_paths.npz": "mistaken.npy",
    "unseen_answers.npz": "is_right.npy",
    "sample_answers.npz": "is_uniform.npy",
    "covered_photos.npz": "pictures.npy",
    "skipped.csv": "reason",
    "history.json": "format_version",
    "callback_state.json": "format_version",
}
_SWEEP_NAMES = ("sweep.json", "table.md", "table.csv", "table.tex", *_COMPARISON, *_REPORT)
_PRETRAINING_NAMES = (
    *("pretraining.json", "backbone.npz", "metrics.jsonl", "events.out.tfevents.*"),
    *("handover.json", "callback_state.json", "checkpoints", "profile"),
)
_BUCKET_ADVICE = "; train and sweep keep checkpoints in a bucket with --config.checkpoint_dir"


def require_free_for_run(folder: Path) -> None:
    require_local(folder, "--workdir", _BUCKET_ADVICE)
    if _wrote(folder, ["sweep"]):
        raise Occupied(f"{folder} holds a sweep; use another --workdir")
    marks = ("checkpoints/*/notes/metadata", f"{READY}/config.json")
    if not (_wrote(folder, _RUN_STEMS) or any(any(folder.glob(mark)) for mark in marks)):
        _require_untaken(folder, (*_RUN_NAMES, REVIEW_TABLE, JOURNAL), "run")
    if foreign := [name for name, mark in _MARKS.items() if _lacks(folder / name, mark)]:
        raise Occupied(
            f"a run would replace {folder / foreign[0]}, which it did not write; move it"
        )


def require_free_for_pretraining(folder: Path) -> None:
    if not _wrote(folder, ["pretraining"]):
        _require_untaken(folder, _PRETRAINING_NAMES, "pretraining")


def require_free_for_sweep(folder: Path) -> None:
    require_local(folder, "--workdir", _BUCKET_ADVICE)
    if _wrote(folder, ["config"]):
        raise Occupied(f"{folder} holds a single run; use another --workdir")
    if not _wrote(folder, ["sweep"]):
        _require_untaken(folder, _SWEEP_NAMES, "sweep")
    elif not RunFolder(folder).require("sweep")[OWNS_COMPARISON]:
        for path in (folder / name for name in _COMPARISON):
            if path.exists():
                raise Occupied(f"a sweep would replace {path}, which it did not write; move it")


def run_files(folder: Path) -> list[Path]:
    """Those that a later run in the same folder replaces. Figures are drawn again."""
    names = set(_RUN_NAMES) - {"figures", "profile", "checkpoints"}
    files = [path for path in folder.iterdir() if any(map(path.match, names))]
    # People keep models of their own in checkpoints/. Ours are the steps that have our notes.
    steps = [notes.parent for notes in folder.glob("checkpoints/*/notes")]
    return files + [step for step in steps if step.name.removeprefix("damaged-").isdecimal()]


def holds_run(folder: Path) -> bool:
    return _wrote(folder, ["config"]) or (folder / READY).is_dir()


def holds_sweep(folder: Path) -> bool:
    return (folder / "sweep.json").exists() and not _wrote(folder, ["config"])


def _lacks(path: Path, mark: str) -> bool:
    """A damaged archive or an empty file counts as ours."""
    with contextlib.suppress(FileNotFoundError, zipfile.BadZipFile):
        if path.suffix == ".npz":
            with zipfile.ZipFile(path) as archive:
                return mark not in archive.namelist()
        with open(path, "rb") as file:
            return mark.encode() not in (file.read(64) or mark.encode())
    return False


def _wrote(folder: Path, stems: Sequence[str]) -> bool:
    def is_ours(stem: str) -> bool:
        try:
            return {"format_version", *KEYS[stem]} <= set(
                json.loads((folder / f"{stem}.json").read_bytes())
            )
        except (OSError, ValueError, TypeError):
            return False

    return any(map(is_ours, stems))


def _require_untaken(folder: Path, patterns: Sequence[str], kind: str) -> None:
    if folder.exists() and not folder.is_dir():
        raise Occupied(f"{folder} is a file; give a folder as --workdir")
    entries = folder.iterdir() if folder.exists() else ()
    if taken := sorted(path.name for path in entries if any(map(path.match, patterns))):
        raise Occupied(
            f"{folder} is no {kind} folder of adsh_prg, or a damaged one, and a {kind} would "
            f"replace its {', '.join(taken)}; use another --workdir"
        )
