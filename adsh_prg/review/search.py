"""Finds photos by their paths, as people type or paste them."""

import fnmatch
import functools
import unicodedata

from adsh_prg.data.text import clean
from adsh_prg.project.labels.photos import Photos


def named(photos: Photos, text: str) -> list[int]:
    """Those with the text in their path. It may have * and ?, or be a longer path to the photo."""
    wanted, keys = _plain(text.strip("\"' ")), _keys(photos)
    if found := [at for at in photos.for_training if wanted in keys[at]]:
        return found
    if {"*", "?"} & set(wanted):
        pattern = f"*{wanted.replace('[', '[[]')}*"
        return [at for at in photos.for_training if fnmatch.fnmatchcase(keys[at], pattern)]
    return [at for at in photos.for_training if wanted.endswith(f"/{keys[at].lstrip('./')}")]


@functools.lru_cache(1)
def _keys(photos: Photos) -> list[str]:
    return list(map(_plain, photos.paths))


def _plain(text: str) -> str:
    """Without case and accents."""
    letters = unicodedata.normalize("NFKD", clean(text).casefold().replace("\\", "/"))
    return "".join(letter for letter in letters if not unicodedata.combining(letter))
