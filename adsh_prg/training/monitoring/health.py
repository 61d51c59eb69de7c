"""Warns of the two ways in which pseudo-labelling goes wrong quietly."""

from collections.abc import Sequence

import numpy as np

from adsh_prg.runs.folder import Json

_COLLAPSED_SHARE = 0.95
_MOST_NAMED = 10


class HealthCheck:
    """Looks at the last fifth of the run's length, or 20,000 steps. It says each thing once."""

    def __init__(self, class_names: Sequence[str], steps: int) -> None:
        self._class_names = class_names
        self._patience = min(20_000, max(10, steps // 5))
        self._starved: set[int] = set()
        self._collapsed = False

    def warnings(self, records: Sequence[Json]) -> list[str]:
        step = records[-1]["step"]
        # An untrained network is unsure and lopsided, so the first stretch does not count.
        if step < 2 * self._patience or "accepted" not in records[-1]:
            return []
        recent = [record for record in records if record["step"] > step - self._patience]
        accepted = np.sum([record["accepted"] for record in recent], axis=0)
        proposed = np.sum([record["proposed"] for record in recent], axis=0)

        messages = []
        if starved := sorted(set(np.flatnonzero(accepted == 0).tolist()) - self._starved):
            self._starved.update(starved)
            names = ", ".join(repr(self._class_names[label]) for label in starved[:_MOST_NAMED])
            more = f" and {len(starved) - _MOST_NAMED} more" if len(starved) > _MOST_NAMED else ""
            messages.append(
                f"step {step}: no pseudo-labels in the last {self._patience} steps for class "
                f"{names}{more}; more labels or a longer run would help"
            )
        share = proposed.max() / proposed.sum()
        if share >= _COLLAPSED_SHARE and not self._collapsed:
            self._collapsed = True
            messages.append(
                f"step {step}: predictions may have collapsed: {share:.0%} of the pool goes to "
                f"class {self._class_names[int(proposed.argmax())]!r}; if that is wrong, lower "
                "optimizer.learning_rate or unlabeled_weight"
            )
        return messages
