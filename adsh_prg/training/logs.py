"""`metrics.jsonl`, and TensorBoard events that mirror it."""

import json
import time
from collections.abc import Sequence
from typing import Any

import numpy as np

from adsh_prg.files import replacing
from adsh_prg.run_folder import Json, RunFolder
from adsh_prg.training.scores import ratios
from adsh_prg.training.state import Tally

_DECIMALS = 6


def training_metrics(tally: Tally, diagnostics: dict[str, np.ndarray]) -> Json:
    """Means over the steps in `tally`, and the method's scalars and per-class values."""
    loss, labeled_loss, pool_loss = (tally.losses / tally.steps).tolist()
    metrics: Json = {"loss": loss, "labeled_loss": labeled_loss, "pool_loss": pool_loss}
    if tally.proposed.any():
        accepted, known = tally.accepted.sum(0), tally.accepted[:-1]
        metrics |= {
            "mask_rate": float(accepted.sum() / tally.proposed.sum()),
            "proposed": tally.proposed.tolist(),
            "accepted": accepted.tolist(),
            "acceptance": _rounded(ratios(accepted, tally.proposed)),
            "precision": _rounded(ratios(known.diagonal(), known.sum(0))),
        }
    own = {name: _rounded(value.tolist()) for name, value in diagnostics.items() if value.ndim < 2}
    return {**own, **metrics}


def _rounded(value: Any) -> Any:
    if isinstance(value, list):
        return [_rounded(item) for item in value]
    return round(value, _DECIMALS) if value is not None and np.isfinite(value) else None


class MetricsLog:
    """Opening it drops every line from `first_step` on, which the run is about to write again."""

    def __init__(self, folder: RunFolder, class_names: Sequence[str], first_step: int) -> None:
        self._folder, self._class_names = folder, class_names
        self.records = [record for record in folder.metrics() if record["step"] < first_step]
        with replacing(folder.metrics_path) as file:
            file.writelines(map(_line, self.records))
        for stale in folder.path.glob("events.out.tfevents.*"):
            stale.unlink()
        self._events: Any = None

    def append(self, record: Json) -> None:
        with open(self._folder.metrics_path, "ab") as file:
            file.write(_line(record))
        self.records.append(record)
        self._write_events([record] if self._events else self.records)

    def close(self) -> None:
        if self._events:
            self._events.close()

    def _write_events(self, records: list[Json]) -> None:
        # SummaryWriter writes from a thread, where a full disk would go unreported.
        from tensorboardX.proto.event_pb2 import Event
        from tensorboardX.record_writer import RecordWriter

        if not self._events:
            path = self._folder.path.resolve() / f"events.out.tfevents.{int(time.time())}"
            self._events = RecordWriter(str(path))
            self._events.write(Event(file_version="brain.Event:2").SerializeToString())
        for record in records:
            event = Event(wall_time=time.time(), step=record["step"])
            for tag, value in self._scalars(record).items():
                if value is not None:
                    event.summary.value.add(tag=tag, simple_value=value)
            self._events.write(event.SerializeToString())
        self._events.flush()

    def _scalars(self, record: Json) -> Json:
        scalars = {}
        for name, value in record.items():
            if isinstance(value, list):
                per_class = len(value) == len(self._class_names)
                keys = self._class_names if per_class else range(len(value))
                scalars.update(
                    {f"{name}/{key}": item for key, item in zip(keys, value, strict=True)}
                )
            elif name != "step":
                scalars[name] = value
        return scalars


def _line(record: Json) -> bytes:
    return json.dumps(record, allow_nan=False).encode() + b"\n"
