"""`metrics.jsonl`, and TensorBoard events that mirror it."""

import json
import time
from collections.abc import Sequence
from typing import Any

from adsh_prg.files import replacing
from adsh_prg.runs.folder import Json, RunFolder


class MetricsLog:
    """Opening it drops every line from `first_step` on, which the run is about to write again."""

    def __init__(self, folder: RunFolder, class_names: Sequence[str], first_step: int) -> None:
        self._folder, self._class_names = folder, class_names
        self.records = [record for record in folder.metrics() if record["step"] < first_step]
        with replacing(folder.metrics_path) as file:
            file.writelines(map(_line, self.records))
        for path in folder.path.glob("events.out.tfevents.*"):
            if path.name.removeprefix("events.out.tfevents.").isdecimal():  # Others name a host.
                path.unlink()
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
