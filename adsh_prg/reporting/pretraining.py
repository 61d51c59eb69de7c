"""What a report shows of a run's first stage, and of the hand-over to its second."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from adsh_prg.reporting import figures
from adsh_prg.reporting.page import Section
from adsh_prg.runs.folder import Json
from adsh_prg.runs.pretraining_folder import PretrainingFolder
from adsh_prg.runs.record import Record


class PretrainingReport:
    def __init__(self, run: Path, record: Record) -> None:
        self._steps = record.fields.get("pretrain.steps", 0)
        self._folder, sharing = PretrainingFolder.of_run(run), record.fields.get("pretrain.folder")
        self._lines = self._folder.metrics() if self._steps else []
        if record.pretraining and sharing and not self._lines:  # They are copied only at the end.
            shared = Path(sharing, record.pretraining)
            self._lines = PretrainingFolder(shared).metrics()

    def state(self) -> str:
        """A sentence, or nothing if the run has no such stage."""
        step = self._lines[-1]["step"] if self._lines else 0
        return f"Pretraining: step {step:,} of {self._steps:,}." if self._steps else ""

    def sections(self, class_names: list[str]) -> Iterator[Section]:
        if not self._lines:
            return
        steps = [line["step"] for line in self._lines]
        loss, matched = (np.array([[x[key] for x in self._lines]]) for key in ("loss", "matched"))
        panels = {
            "loss": {"contrastive": (steps, loss)},
            "share": {"views matched": (steps, matched)},
        }
        text = (
            "The first stage reads no label. A view is matched if, of all the views in its batch, "
            "the nearest is the other one of the same image."
        )
        yield Section("Pretraining", text, ("pretraining", figures.curves(panels)))
        if handover := self._folder.read("handover"):
            yield from _handover(handover, class_names)


def _handover(note: Json, class_names: list[str]) -> Iterator[Section]:
    sentences, table = [], []
    if counts := note.get("spread_counts"):
        sentences.append(f"The labels spread to {sum(counts):,} further images.")
        table = [("class", "images"), *zip(class_names, counts, strict=True)]
    if known := note.get("spread_known"):
        right = note["spread_right"] / known
        sentences.append(f"Of the {known:,} whose true class is known, {right:.1%} got it.")
    if (score := note["balanced_accuracy"]) is not None:
        sentences.append(f"The second stage starts at a balanced accuracy of {score:.1%}.")
    if sentences:
        yield Section("Hand-over", " ".join(sentences), table=table, folded=True)
