"""Points out classes that are probably not meant as such."""

import collections
import functools
import re
import unicodedata
from collections.abc import Collection, Iterator, Mapping
from decimal import Decimal

from adsh_prg.data.labels.classes import Label
from adsh_prg.data.settings import flag
from adsh_prg.data.text import folded
from adsh_prg.progress import logger

_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]*)?")
# No letter or digit, a spreadsheet's error value, a program's list, or a word for "no value".
_PLACEHOLDER = re.compile(
    r"[\W_]+|#[A-Z/0-9]+[!?]?|[\[{].*[\]}]|-(1|9+)(\.0*)?"
    r"|(?i:n/?a|<na>|nan|none|null|nil|unknown|unsure|missing|tbd|todo)"
)
# Of a name without its spaces and punctuation, as in no_label, untagged and "to sort".
_NOT_YET_LABELLED = re.compile(
    "(no|not|notyet|non|un|without|to|tobe)(label|class|categor|tag|annotat|assign|sort|identif)"
    "(s|y|ies|e|es|d|l?ed|ged|ied|ified|ify|i[sz]ed|ions?)?(yet)?"
)
_WORD = re.compile(r"\d+\.\d+|[^\W_]+")
_LIST_MARK = re.compile("[;,|]")
_JOINERS = {"and", "or"}
_UNSPOKEN = "PZC"  # Unicode's categories of punctuation, spaces and control characters
_MOST_WORDS = 30

Words = tuple[str, ...]


@functools.lru_cache(2**14)
def means_no_label(name: str) -> bool:
    return name in ("-1", "-1.0") or bool(_NOT_YET_LABELLED.fullmatch("".join(_words(name))))


def odd_classes(labels: Collection[Label], meant: Collection[str]) -> Iterator[tuple[str, str]]:
    """Yields each with what is odd about it. A person has chosen those in `meant`."""
    firsts = {label.text: label for label in reversed(list(labels))}
    counts = collections.Counter(label.text for label in labels)
    commonest_first = [name for name, _ in counts.most_common()]
    by_words = {_words(name): name for name in reversed(commonest_first)}
    by_spelling: dict[str | Decimal, str] = {}
    for name in commonest_first:
        twin = by_spelling.setdefault(_spelling(name), name)
        if name in meant:
            continue
        said = f"{firsts[name]} would be a class of {counts[name]:,} image(s), but"
        unlabel = f"to take its labels away, give {flag('rename', f'{name}=')}"
        if _PLACEHOLDER.fullmatch(name) or means_no_label(name):
            yield name, f"{said} looks like a placeholder; {unlabel}"
        elif twin != name:
            merge = flag("rename", f"{name}={twin}")
            yield name, f"{firsts[name]} and {twin!r} would be two classes; to merge, give {merge}"
        elif others := _classes_within(name, by_words):
            yield name, f"{said} lists {' and '.join(map(repr, others))}; {unlabel}"
        elif not name[0].isalnum() and not name[1].isdigit():
            exclude = f"to leave such a folder out, {flag('exclude', name)}"
            yield name, f"{said} starts with a symbol; {unlabel}, or {exclude}"
        elif "\\udc" in name:
            logger.warning(f"{said} its name is not UTF-8; give {flag('rename', f'{name}=NAME')}")


def _words(name: str) -> Words:
    return tuple(_WORD.findall(folded(name)))


def _spelling(name: str) -> str | Decimal:
    """The same for names that differ only in punctuation or width, and for equal numbers."""
    plain = folded(name)
    if _NUMBER.fullmatch(plain):
        return Decimal(plain)  # A spreadsheet may have rewritten one of them.
    # Between digits, and as the sign of a grade or a blood group, a mark has a meaning.
    marks = re.finditer(r"(?<=\d)[\W_](?=\d)|-$", plain)
    meaningful = {mark.start() for mark in marks}
    kept = (
        sign
        for at, sign in enumerate(plain)
        if at in meaningful or unicodedata.category(sign)[0] not in _UNSPOKEN
    )
    return "".join(kept)


def _classes_within(name: str, by_words: Mapping[Words, str]) -> list[str]:
    """The other classes that the name is made of, or else those in a list that it holds."""
    words = _words(name)
    if not 1 < len(words) <= _MOST_WORDS:
        return []
    covering: dict[int, list[str]] = {0: []}  # the classes that make up the first so many words
    for start, word in enumerate(words):
        if start not in covering:
            continue
        if word in _JOINERS:
            covering.setdefault(start + 1, covering[start])
        for end in range(start + 1, len(words) + 1):
            if words[start:end] != words and words[start:end] in by_words:
                covering.setdefault(end, [*covering[start], by_words[words[start:end]]])
    if len(covering.get(len(words), [])) > 1:
        return covering[len(words)]
    items = [_words(item) for item in _LIST_MARK.split(name)]
    return [by_words[item] for item in items if item and item != words and item in by_words]
