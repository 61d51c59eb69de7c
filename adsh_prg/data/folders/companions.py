"""Finds files that pair up with others by a suffix, as masks and thumbnails do."""

import collections
import itertools
import random
import re
from collections.abc import Iterator, Sequence

from adsh_prg.data.settings import flag

_SEPARATOR = re.compile(r"[-_. ]+")
_LETTER = re.compile(r"[^\W\d_]")
_SAMPLED_NAMES, _MOST_SUFFIXES, _LEAST_PAIRS = 20_000, 16, 3
_LONGEST_SUFFIX = 3  # in words
_NEARLY_ALL = 0.9


def companions(names: Sequence[str], labels: Sequence[str | None]) -> Iterator[tuple[str, str]]:
    """Yields the pattern of each such suffix, and a line with an example."""
    stems = [name.rpartition("/")[2].rpartition(".")[0] for name in names]
    by_stem = {stem: at for at, stem in enumerate(stems)}
    sample = random.Random(0).sample(stems, min(len(stems), _SAMPLED_NAMES))
    counts = collections.Counter(suffix for stem in sorted(sample) for suffix in _suffixes(stem))
    # For the commonest suffixes: the position of each file that has it, by the rest of its stem.
    having = {
        suffix: {x.removesuffix(suffix): at for at, x in enumerate(stems) if x.endswith(suffix)}
        for suffix, count in counts.most_common(_MOST_SUFFIXES)
        if count >= _LEAST_PAIRS
    }

    def described(pairs: list[tuple[int, int]], *suffixes: str) -> tuple[str, str]:
        one, other = (names[at] for at in pairs[0])
        flags = " or ".join(flag("exclude", f"*{suffix}.*") for suffix in suffixes)
        line = f"{len(pairs):,} such as {one} beside {other}; to leave them out, give {flags}"
        return f"*{suffixes[0]}.*", line

    # NAME_mask beside NAME
    unpaired = []
    for suffix in having:
        pairs = [(at, by_stem[rest]) for rest, at in having[suffix].items() if rest in by_stem]
        if len(pairs) >= _LEAST_PAIRS:
            yield described(pairs, suffix)
        else:
            unpaired.append(suffix)
    # NAME_mask beside NAME_image. With different labels, they only count from 1 in each class.
    for first, second in itertools.combinations(unpaired, 2):
        shared = sorted(having[first].keys() & having[second].keys())
        pairs = [(having[first][rest], having[second][rest]) for rest in shared]
        pairs = [(one, other) for one, other in pairs if labels[one] == labels[other]]
        if len(pairs) >= max(_LEAST_PAIRS, _NEARLY_ALL * len(having[first])):
            yield described(pairs, first, second)


def _suffixes(stem: str) -> list[str]:
    """A number alone counts frames or shots."""
    starts = [separator.start() for separator in _SEPARATOR.finditer(stem, 1)]
    return [stem[at:] for at in starts[-_LONGEST_SUFFIX:] if _LETTER.search(stem, at)]
