"""Fits a project again in a thread, so that the page stays usable."""

import contextlib
import threading
from collections.abc import Callable

from adsh_prg.errors import UserError
from adsh_prg.project.fitting import TooFewLabels
from adsh_prg.project.project import Project


class Retraining:
    def __init__(self, project: Project, then: Callable[[], None]) -> None:
        self._project, self._then = project, then
        self._busy = threading.Lock()
        self.message, self.error = "", ""

    @property
    def is_running(self) -> bool:
        return self._busy.locked()

    def start(self) -> None:
        if self._busy.acquire(blocking=False):
            self.message, self.error = "Training", ""
            threading.Thread(target=self._work, daemon=True).start()

    def _work(self) -> None:
        try:
            with contextlib.suppress(TooFewLabels):
                self._project.fit()
            self._then()
        except (UserError, OSError) as error:
            self.error = str(error)
        finally:
            self._busy.release()
