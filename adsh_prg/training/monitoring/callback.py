"""Hands the log to a user's callback: each line once and in order, across failures and resumes."""

import contextlib
import copy
import secrets
from collections.abc import Callable, Iterator, Sequence

from adsh_prg import plugins
from adsh_prg.config.callback import OPTIONS, find_callback
from adsh_prg.progress import logger
from adsh_prg.runs.folder import Json, RunFolder

_STATE = "callback_state"
# A tracker that is out of reach may take minutes to fail, which every line would then cost.
_MOST_FAILURES_IN_A_ROW = 3


class Callback:
    """A failure of the user's code is a warning. What it missed is offered again later."""

    def __init__(self, name: str, folder: RunFolder, config: Json) -> None:
        self._name, self._folder, self._config = name, folder, config
        self._factory = find_callback(name)
        self._receive: Callable[[Json], object] | None = None
        self._failures = 0
        earlier = folder.read(_STATE)
        if earlier and earlier["callback"] == name:
            self._run_id, self._step = earlier["run_id"], earlier["step"]
        else:
            self._run_id, self._step = secrets.token_hex(8), 0
            self._save()

    def catch_up(self, lines: Sequence[Json]) -> None:
        """Offers those of the log's `lines` that the callback has not taken yet."""
        if self._failures >= _MOST_FAILURES_IN_A_ROW:
            return
        taken = self._step
        with self._tolerating():
            if self._receive is None:
                self._receive = self._started()
            for line in lines:
                if line["step"] > self._step:
                    self._receive(copy.deepcopy(line))
                    self._step = line["step"]
            self._failures = 0
        if self._step > taken:
            self._save()
        if self._failures == _MOST_FAILURES_IN_A_ROW:
            logger.warning(f"callback {self._name!r} gets no more lines, unless the run resumes")

    def close(self) -> None:
        if close := getattr(self._receive, "close", None):
            with self._tolerating():
                close()

    def _started(self) -> Callable[[Json], object]:
        offered = {"folder": self._folder.path, "run_id": self._run_id}
        options = {name: offered[name] for name in plugins.taken_by(self._factory, OPTIONS)}
        receive = self._factory(copy.deepcopy(self._config), **options)
        if not callable(receive):
            raise TypeError(f"it must return a function that takes a line, not {receive!r:.40}")
        return receive

    def _save(self) -> None:
        state = {"callback": self._name, "run_id": self._run_id, "step": self._step}
        self._folder.write(_STATE, state)

    @contextlib.contextmanager
    def _tolerating(self) -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit) as error:
            self._failures += 1
            logger.warning(
                f"callback {self._name!r} failed with {plugins.describe(error)}; the run goes on"
            )
