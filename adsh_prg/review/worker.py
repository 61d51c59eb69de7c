"""Fits and loads models in a thread, so that the page stays usable."""

import contextlib
import logging
import threading
from collections.abc import Callable, Iterator

from adsh_prg.errors import UserError
from adsh_prg.progress import logger, stage_listener


class Worker:
    """One job at a time. A fit that is asked for meanwhile follows it."""

    def __init__(self, fit: Callable[[], None], load: Callable[[], None]) -> None:
        self._fit, self._load, self._lock = fit, load, threading.Lock()
        self._is_busy = self._is_fitting = self._wants_fit = False
        self.message, self.error = "", ""
        self.warnings: list[str] = []

    @property
    def is_training(self) -> bool:
        return self._is_fitting or self._wants_fit

    def start(self, fits: bool) -> None:
        """It loads the run again, after a fit if it `fits`."""
        with self._lock:
            if fits:
                self._wants_fit, self.message, self.error = True, "Training", ""
            if not self._is_busy:
                self._is_busy = True
                threading.Thread(target=self._work, daemon=True).start()

    @contextlib.contextmanager
    def listening(self) -> Iterator[None]:
        """Keeps what this thread logs, for the page."""
        warnings: dict[str, bool] = {}  # with whether a new label may outdate each
        thread = threading.get_ident()

        def note(record: logging.LogRecord) -> bool:
            text = record.getMessage()
            if record.thread != thread or record.levelno < logging.WARNING:
                return True
            is_new = text not in warnings
            warnings[text] = hasattr(record, "is_of_labels")
            return is_new

        logger.addFilter(note)
        token = stage_listener.set(lambda stage: setattr(self, "message", stage))
        try:
            yield
        finally:
            logger.removeFilter(note)
            stage_listener.reset(token)
            self.warnings = [text for text, is_of_labels in warnings.items() if not is_of_labels]

    def _work(self) -> None:
        while True:
            with self._lock:
                self._is_fitting, self._wants_fit = self._wants_fit, False
            self._run_job()
            with self._lock:
                self._is_fitting = False
                if not self._wants_fit:
                    self._is_busy = False
                    return

    def _run_job(self) -> None:
        try:
            with self.listening():
                if self._is_fitting:
                    self._fit()
                self._load()
            self.error = ""
        except (UserError, OSError) as error:
            self.error = str(error)
        except Exception as error:  # The page must hear of it, and be able to try again.
            logger.exception("this is a bug")
            self.error = f"{type(error).__name__}: {error}"
