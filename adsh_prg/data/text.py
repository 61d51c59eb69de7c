"""Names and labels as a person sees them."""

import unicodedata

_INVISIBLE = dict.fromkeys([0x200B, 0x200E, 0x200F, 0xFEFF])
# Persian needs the half-space, and emoji the joiner and the tags of flags.
_JOINERS = dict.fromkeys([0x200C, 0x200D, *range(0xE0020, 0xE0080)])


def clean(text: str) -> str:
    """macOS and Windows store accents differently.

    The odd bytes of a name that is not UTF-8 become the escapes that our tables show for them.
    """
    if text.isascii():
        return text.strip()
    writable = text.encode(errors="backslashreplace").decode()
    return unicodedata.normalize("NFC", writable.translate(_INVISIBLE)).strip()


def is_visible(name: str) -> bool:
    letters = name.translate(_JOINERS)
    return bool(letters.strip()) and letters.isprintable()


def ordinary_width(text: str) -> str:
    """Full-width letters and digits, and spaces that do not break, become the usual ones."""
    return unicodedata.normalize("NFKC", text)


def folded(text: str) -> str:
    """The same for texts that differ only in case or width."""
    return ordinary_width(text).casefold()
