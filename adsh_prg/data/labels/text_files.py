"""Reads a text file that is not too large."""

from pathlib import Path

from adsh_prg.errors import UserError

MAX_BYTES = 2**30


def check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise UserError(f"{path} is larger than the limit of {MAX_BYTES:,} bytes")


def read_text(path: Path) -> str:
    check_size(path, path.stat().st_size)
    advice = "in the spreadsheet, save it as 'CSV UTF-8' or .xlsx"
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UserError(f"{path} line {line}: the encoding is not UTF-8; {advice}") from None
    if "\0" in text:
        raise UserError(f"{path} holds zero bytes, so its encoding is not UTF-8; {advice}")
    return text
