"""Times several contenders in turns, so that a change in the machine's speed hits them alike."""

import contextlib
import json
import os
import signal
import statistics
import subprocess
from collections.abc import Iterable, Sequence
from typing import Any

_TURN_SECONDS = 1.0


class Contender:
    """A worker process. It and its data loaders are frozen outside their turns."""

    def __init__(self, name: str, python: str, module: str, **job: Any) -> None:
        self.name = name
        self._command = [python, "-m", f"benchmarks.{module}", json.dumps(job)]
        self.times: list[float] = []
        self.facts: dict[str, Any] = {}
        self.first_step = 0.0

    @property
    def median(self) -> float:
        return statistics.median(self.times)

    def relative_to(self, other: "Contender") -> float:
        """The median, over rounds, of this step's time over the other's."""
        return statistics.median(a / b for a, b in zip(self.times, other.times, strict=True))

    def start(self) -> None:
        self._process = subprocess.Popen(
            self._command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        self._answer()

    def ask(self, request: int | str) -> None:
        os.killpg(self._process.pid, signal.SIGCONT)
        print(request, file=self._process.stdin, flush=True)
        self.facts |= self._answer()
        os.killpg(self._process.pid, signal.SIGSTOP)

    def turn(self, steps: int) -> float:
        self.ask(steps)
        return self.facts["seconds"]

    def stop(self) -> None:
        with contextlib.suppress(ProcessLookupError, AttributeError):
            os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()

    def _answer(self) -> dict[str, Any]:
        assert self._process.stdout
        line = self._process.stdout.readline()
        if not line:
            raise SystemExit(f"{self.name} failed")
        return json.loads(line)


def compete(
    contenders: Sequence[Contender], rounds: int, by_part: Sequence[Contender] = ()
) -> None:
    # A shell's background job ignores this signal, and would leave its contenders frozen.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with contextlib.ExitStack() as running:
        steps = {}
        for contender in contenders:
            running.callback(contender.stop)
            contender.start()
            contender.first_step = contender.turn(1)
            steps[contender] = max(1, round(_TURN_SECONDS / contender.turn(1)))
        for number in range(rounds):
            for contender in contenders[:: -1 if number % 2 else 1]:
                contender.times.append(contender.turn(steps[contender]))
        for contender in by_part:
            contender.ask("parts")


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(row)} |")
    print(flush=True)
