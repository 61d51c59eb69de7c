"""The vectors of texts. The text tower is loaded only for one that the cache lacks."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from adsh_prg.data import cache
from adsh_prg.features.encoder import Encoder
from adsh_prg.models.weights.family import TextEncoder
from adsh_prg.models.weights.pretrained import Pretrained
from adsh_prg.progress import logger

# A class is the mean of its name in these.
TEMPLATES = (
    "{}",
    "a photo of {}.",
    "a photo of a {}.",
    "this is a photo of {}.",
    "a close-up photo of {}.",
    "an image of a {}.",
)
_TABLES = "CREATE TABLE IF NOT EXISTS texts (text PRIMARY KEY, vector) WITHOUT ROWID"
_loaded: dict[str, TextEncoder] = {}  # the last text tower, by the digest of its weights


@dataclasses.dataclass(frozen=True)
class TextStore:
    cache_root: Path
    encoder: Encoder
    columns: slice  # where that encoder's features stand among all of a run's

    def of_classes(self, descriptions: Sequence[str]) -> np.ndarray:
        """[K, features], as `of_texts`."""
        words = [description.replace("_", " ") for description in descriptions]
        vectors = self.of_texts([template.format(x) for x in words for template in TEMPLATES])
        means = vectors.reshape(len(words), len(TEMPLATES), -1).mean(1)
        return means * np.linalg.norm(vectors[0]) / np.linalg.norm(means, axis=1, keepdims=True)

    def of_texts(self, texts: Sequence[str]) -> np.ndarray:
        """[N, features], whose product with an image's features of unit length is a logit."""
        folder = self.cache_root / "texts" / f"v2-{self.encoder.digest}"
        keys = [text.encode(errors="replace") for text in texts]
        with cache.database(folder / "index.sqlite", _TABLES) as index:
            query = "SELECT vector FROM texts WHERE text = ?"
            rows = {key: index.execute(query, [key]).fetchone() for key in keys}
            found = {key: row[0] for key, row in rows.items() if row}
            if missing := [key for key in rows if key not in found]:
                logger.info(f"Embedding {len(missing):,} text(s); each is embedded only once.")
                vectors = _text_encoder(self.encoder.weights)([key.decode() for key in missing])
                new = dict(zip(missing, map(bytes, vectors.astype("<f4")), strict=True))
                found |= new
                if cache.is_writable(folder):
                    with index:
                        index.executemany("REPLACE INTO texts VALUES (?, ?)", new.items())
        return np.stack([np.frombuffer(found[key], "<f4") for key in keys])


def _text_encoder(weights: Pretrained) -> TextEncoder:
    """Loading takes seconds, and someone who searches by words asks again and again."""
    if weights.digest not in _loaded:
        _loaded.clear()
        _loaded[weights.digest] = weights.text_encoder()
    return _loaded[weights.digest]
