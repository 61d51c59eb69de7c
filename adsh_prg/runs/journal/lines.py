"""Reads the entries of one journal file as it grows, and finds what in it is damaged."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from adsh_prg.files import stamp_of
from adsh_prg.runs.folder import Json
from adsh_prg.runs.formats import FORMAT_VERSION, JournalUpgrade, check_version
from adsh_prg.runs.formats.entries import entry_id

TORN = b" torn"  # ends a line that a crash left unfinished, and that nobody was told is saved
_START = re.compile(r'\{\s*"format_version"')


def line_of(content: Json) -> bytes:
    return json.dumps({"format_version": FORMAT_VERSION} | content).encode() + b"\n"


class JournalLines:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._start_again()

    def _start_again(self) -> None:
        self.ids: dict[str, None] = {}  # in their order
        self.damaged: dict[int, bytes] = {}  # by the number of the line
        self.unfinished = b""  # what follows the last line end, unless it is a whole entry
        self._bytes_read, self._lines_read, self._last_line = 0, 0, b""
        self._stamp: tuple[int, ...] | None = None
        self._upgrade, self._last_entries = JournalUpgrade(), dict[str, Json]()

    def read_new(self) -> Iterator[Json]:
        """The entries since the last call, or all of them if another file has taken its place."""
        stamp = stamp_of(self.path)
        if stamp == self._stamp:
            return
        if stamp is None or (self._stamp and stamp[0] != self._stamp[0]):
            self._start_again()
        if stamp is None:
            return
        with open(self.path, "rb") as file:
            file.seek(self._bytes_read - len(self._last_line))
            if file.read(len(self._last_line)) != self._last_line:
                self._start_again()
                file.seek(0)
            self.unfinished = b""
            for line in file:
                entries, is_whole = self._parse(line)
                self.ids |= dict.fromkeys(entry["id"] for entry in entries)
                yield from entries
                if not line.endswith(b"\n"):  # Its rest may still be on the way, so stop here.
                    self.unfinished = b"" if is_whole else line
                    break
                self._bytes_read, self._last_line = self._bytes_read + len(line), line
                self._lines_read += 1
                if not (is_whole or line.rstrip().endswith(TORN)):
                    self.damaged[self._lines_read] = line
        self._stamp = stamp

    def _parse(self, line: bytes) -> tuple[list[Json], bool]:
        """The entries in a line, and whether it holds nothing else. A line end may be lost."""
        text, entries, rest, end = line.decode(errors="replace"), [], "", 0
        for found in _START.finditer(text):
            try:
                content, stop = json.JSONDecoder().raw_decode(text, found.start())
            except ValueError:
                continue
            if found.start() >= end and (
                entry := self._checked(content, text[found.start() : stop])
            ):
                entries.append(entry)
                rest, end = rest + text[end : found.start()], stop
        return entries, not (rest + text[end:]).strip("\ufeff \t\r\n")

    def _checked(self, content: Json, text: str) -> Json | None:
        version = content["format_version"]
        if not isinstance(version, int):
            return None
        if version > FORMAT_VERSION and content.get("id") == entry_id(content):
            check_version(version, self.path)
        if text in self._last_entries:  # A last line without its end is read again.
            return self._last_entries[text]
        try:
            entry = self._upgrade(content)
        except (KeyError, TypeError, AttributeError):
            return None
        if entry.get("id") != entry_id(entry):
            return None
        entry.pop("format_version", None)
        self._last_entries = {text: entry}
        return entry
