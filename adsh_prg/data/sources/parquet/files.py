"""Finds a source's Parquet files, and which part of the data set each is."""

import collections
import contextlib
import functools
import hashlib
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

from adsh_prg.data.images.files import SUFFIXES
from adsh_prg.data.parts import SCORED, part_of
from adsh_prg.errors import UserError
from adsh_prg.files import stamp_of
from adsh_prg.progress import logger

HUB, _SUFFIX = "hf:", ".parquet"
_CONVERTED = "refs/convert/parquet"  # where the Hub keeps Parquet copies of other formats
_MOST_ILLUSTRATIONS = 20  # A folder with more images is one of photos.

Parts = dict[str, list[Path]]  # by "train", "pool" or a word of SCORED


def is_parquet(source: str) -> bool:
    path = Path(source).expanduser()
    if source.startswith(HUB) or (path.is_file() and path.suffix.lower() == _SUFFIX):
        return True
    return bool(source) and path.is_dir() and bool(_shards_in(path))


def identity(source: str) -> str:
    """Names it in the cache. That of a set on the Hub needs no network."""
    if source.startswith(HUB):
        return "hub-" + re.sub(r"[^\w.@-]", "+", source.removeprefix(HUB))
    path = Path(source).expanduser()
    files = _shards_in(path) if path.is_dir() else [path]
    each = [(os.path.relpath(x, path), _content(x, stamp_of(x))) for x in files]
    return hashlib.sha256(repr(each).encode()).hexdigest()[:24]


def parts_of(source: str) -> Parts:
    """It downloads those of the Hub. A single file is for training, whatever its name."""
    if source.startswith(HUB):
        return _downloaded(source)
    if (path := Path(source).expanduser()).is_file():
        return {"train": [path]}
    names = [file.relative_to(path).as_posix() for file in _shards_in(path)]
    return {part: [path / x for x in own] for part, own in _by_part(source, names).items()}


def _shards_in(folder: Path) -> list[Path]:
    """None in a folder of photos, where a Parquet file may hold anything else."""
    shards, images = [], 0
    for file in _visible_files(folder):
        suffix = os.path.splitext(file)[1].lower()
        images += suffix in SUFFIXES
        if images > _MOST_ILLUSTRATIONS:
            return []
        if suffix == _SUFFIX:
            shards.append(Path(file))
    if not shards:
        return []
    from adsh_prg.data.sources.parquet.shard import has_images

    # A damaged one stays beside sound ones, so that reading it fails.
    found = {shard: has_images(shard) for shard in sorted(shards)}
    if any(found.values()):
        return [shard for shard, answer in found.items() if answer is not False]
    is_for_photos = images or any(path.is_symlink() and path.is_dir() for path in folder.iterdir())
    return [] if is_for_photos else list(found)


def _visible_files(folder: str | Path) -> Iterator[str]:
    """One at a time, where `os.walk` would first list all of a large folder."""
    with contextlib.suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.name.startswith("."):
                continue
            if entry.is_dir(follow_symlinks=False):
                yield from _visible_files(entry.path)
            else:
                yield entry.path


@functools.lru_cache(4096)
def _content(path: Path, stamp: object) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _by_part(source: str, names: Sequence[str]) -> dict[str, list[str]]:
    """As in data/train-00000-of-00002.parquet, or in train/0000.parquet."""
    parts, subsets = collections.defaultdict(list), set()
    for name in sorted(names):
        path = PurePosixPath(name)
        by_file, by_folder = part_of(path.stem), part_of(path.parent.name)
        parts[by_file or by_folder].append(name)
        is_split_folder = by_folder or path.stem.isdecimal()
        subsets.add(str(path.parent.parent if is_split_folder else path.parent))
    _require_all_shards(source, names)
    if len(subsets) > 1:
        base, revision = source.partition("@")[0], "".join(source.partition("@")[1:])
        example = f"{base}/{PurePosixPath(max(subsets)).name}{revision}"
        raise UserError(f"{source} holds {', '.join(sorted(subsets))}; name one, as in {example}")
    if list(parts) == [""]:
        return {"train": parts[""]}
    if "train" not in parts:
        raise UserError(f"{source} has no file for training, only {', '.join(sorted(names)[:10])}")
    if others := parts.pop("", None):
        logger.warning(f"{source}: {', '.join(others[:10])} are no known part, and are not read")
    return {part: parts[part] for part in ("train", "pool", *SCORED) if part in parts}


def _require_all_shards(source: str, names: Sequence[str]) -> None:
    numbered = filter(None, (re.match(r"(.*-)\d+-of-(\d+)", name) for name in names))
    for (start, total), count in collections.Counter(x.groups() for x in numbered).items():
        if count < int(total):
            raise UserError(f"{source} has only {count:,} of the {int(total):,} files {start}*")


def _downloaded(source: str) -> Parts:
    import huggingface_hub

    if not (found := re.fullmatch(r"hf:([\w.-]+/[\w.-]+)(/[^@]+)?(?:@(.+))?", source)):
        raise UserError(f"{source} is not of the form hf:OWNER/NAME[/SUBSET][@REVISION]")
    name, subset, given_revision = found.groups()
    try:
        for revision in [given_revision] if given_revision else [None, _CONVERTED]:
            about = huggingface_hub.dataset_info(name, revision=revision)
            files = [x.rfilename for x in about.siblings or () if x.rfilename.endswith(_SUFFIX)]
            if files := [x for x in files if not subset or f"{subset}/" in f"/{x}"]:
                break
        else:
            raise UserError(f"{source} has no Parquet file on the Hugging Face Hub")
        fetch = functools.partial(
            huggingface_hub.hf_hub_download, name, repo_type="dataset", revision=about.sha
        )
        parts = _by_part(source, files).items()
        return {part: [Path(fetch(file)) for file in own] for part, own in parts}
    except UserError:
        raise
    except Exception as error:  # The Hub's client raises those of its HTTP library too.
        if getattr(getattr(error, "response", None), "status_code", None) in (401, 403, 404):
            raise UserError(
                f"the Hugging Face Hub offers no Parquet files as {source}; if it is gated or "
                "private, accept its terms and set HF_TOKEN"
            ) from error
        raise UserError(
            f"cannot download {source}. On a machine with a network, run `hf download {name} "
            "--repo-type dataset --local-dir data`, copy that folder here, and give its path"
        ) from error
