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
# Without this, a tuned rival would often page its arrays in again, and take up to twice as long.
TUNED_MEMORY = ":".join(
    f"glibc.malloc.{setting}"
    for setting in ("hugetlb=1", f"mmap_threshold={2**30}", f"trim_threshold={2**34}")
)


class Contender:
    """A worker process. It and its data loaders are frozen outside their turns."""

    def __init__(self, name: str, python: str, module: str, tunables: str = "", **job: Any) -> None:
        self.name, self._tunables = name, {"GLIBC_TUNABLES": tunables} if tunables else {}
        self._command = [python, "-m", f"benchmarks.{module}", json.dumps(job)]
        self.times: list[float] = []
        self.facts: dict[str, Any] = {}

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
            env=os.environ | self._tunables,
            text=True,
            start_new_session=True,
        )
        print(1, file=self._process.stdin, flush=True)

    def finish_first_step(self) -> None:
        self.facts |= self._answer()
        os.killpg(self._process.pid, signal.SIGSTOP)

    def steps_in_a_turn(self) -> int:
        """Well over what a loader has prepared ahead, or its work would not count."""
        return max(1, round(_TURN_SECONDS / self.turn(1)), 2 * self.facts.get("prepared", 0))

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


def share_one_card() -> None:
    """For the contenders, which inherit this process's environment."""
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    os.environ.setdefault("CUDA_VISIBLE_DEVICES", "0")


def compete(
    contenders: Sequence[Contender], rounds: int, by_part: Sequence[Contender] = ()
) -> None:
    # A shell's background job ignores this signal, and would leave its contenders frozen.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with contextlib.ExitStack() as running:
        for contender in contenders:  # They compile side by side.
            running.callback(contender.stop)
            contender.start()
        for contender in contenders:
            contender.finish_first_step()
        steps = {contender: contender.steps_in_a_turn() for contender in contenders}
        for number in range(rounds):
            for contender in contenders[:: -1 if number % 2 else 1]:
                contender.times.append(contender.turn(steps[contender]))
        for contender in by_part:
            contender.ask("parts")


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(row)} |")
    print(flush=True)
