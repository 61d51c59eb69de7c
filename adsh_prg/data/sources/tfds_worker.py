"""The process that downloads a TFDS data set and decodes it into a cache draft."""

import difflib
import json
import os
import shutil
import sys
import urllib.parse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import requests
import tensorflow_datasets as tfds

from adsh_prg.data import cache
from adsh_prg.data.images.frame import DEFAULT_SIDE, Frame
from adsh_prg.data.sources.tfds import ERROR_FILE, IF_MEANT, WARNING_FILE
from adsh_prg.errors import UserError

_CONNECT_SECONDS = 5
_POOL_SPLITS = ("unlabelled", "unlabeled")
_BATCH = 512


def prepare(draft: Path, name: str, frame: Frame, archive: str, any_archive: bool) -> None:
    builder = _builder(name, draft / "tfds")
    keys = _image_and_label_keys(builder)
    manual = _manual_folder(builder, archive)
    urls = list(builder.url_infos or ())
    if len(urls) > 1 and Path(archive).is_file():  # One file cannot stand for them all.
        archive = str(Path(archive).parent)
    _route_downloads("" if manual else archive, draft, any_archive)
    try:
        builder.download_and_prepare(
            download_config=tfds.download.DownloadConfig(try_download_gcs=False, manual_dir=manual),
            file_format="tfrecord",
        )
    except Exception as error:
        if isinstance(error, UserError) or not (draft / WARNING_FILE).exists():
            raise
        raise UserError(
            f"data.archive {archive} is not what it needs, {' and '.join(urls)}"
        ) from error

    def labels_of(splits: list[str]) -> np.ndarray:
        batches = _read(builder, splits, keys[1]).batch(_BATCH)
        return np.concatenate(list(batches.as_numpy_iterator()))

    available = builder.info.splits
    if "train" not in available:
        raise UserError(f"it has no train split, only {', '.join(available)}")
    parts = {"train": ["train", *(split for split in _POOL_SPLITS if split in available)]}
    for split in ("test", "validation"):
        if "test" not in parts and split in available and (labels_of([split]) >= 0).all():
            parts["test"] = [split]
    for part, splits in parts.items():
        cache.write_part(draft, part, _images(builder, splits, keys[0], frame), labels_of(splits))
    cache.finish(draft, builder.info.features[keys[1]].names)
    shutil.rmtree(draft / "tfds")


def _builder(name: str, folder: Path) -> Any:
    known = tfds.list_builders(with_community_datasets=False)
    plain = name.partition("/")[0].partition(":")[0]
    if plain not in known:
        close = difflib.get_close_matches(plain, known, n=3)
        raise UserError(
            "TFDS has no such data set" + f"; close are {', '.join(close)}" * bool(close)
        )
    return tfds.builder(name, data_dir=str(folder))


def _manual_folder(builder: Any, archive: str) -> str | None:
    if not builder.MANUAL_DOWNLOAD_INSTRUCTIONS:
        return None
    if not (archive and Path(archive).is_dir()):
        raise UserError(
            "it must be downloaded by hand. Put its files into a folder, which TFDS calls "
            "manual_dir, and pass --config.data.archive=FOLDER. TFDS says: "
            + builder.MANUAL_DOWNLOAD_INSTRUCTIONS
        )
    return archive


def _image_and_label_keys(builder: Any) -> tuple[str, ...]:
    features = builder.info.features
    for keys in (builder.info.supervised_keys or (), ("image", "label")):
        kinds = [type(features[key]) for key in keys if isinstance(key, str) and key in features]
        if kinds == [tfds.features.Image, tfds.features.ClassLabel]:
            return tuple(keys)
    raise UserError(
        f"it is no set of images with class labels; it has {', '.join(features.keys())}"
    )


def _route_downloads(archive: str, draft: Path, any_archive: bool) -> None:
    """Takes files from `archive` if it is set, and fails fast where TFDS would retry for minutes.

    TFDS's own `manual_dir` takes neither a mirror nor a repacked archive.
    """
    fetch, served = tfds.download.DownloadManager._download_or_get_cache, dict[str, str]()

    def routed(manager: Any, resource: Any) -> Any:
        url = getattr(resource, "url", resource)
        location = _locate(url, archive)
        if served.setdefault(location, url) != url:
            raise UserError(f"it needs several files, such as {url}; give their folder")
        if "://" in location:
            _require_reachable(location)
        if location == url:
            return fetch(manager, resource)
        published = manager._url_infos.get(url)

        def compare(path: Any) -> Any:
            if published and tfds.download.checksums.compute_url_info(path) != published:
                if not any_archive:
                    raise UserError(f"{location} has another checksum than {url}; {IF_MEANT}")
                (draft / WARNING_FILE).write_text(
                    f"made from {Path(location).name}, whose checksum is not the published one; "
                    "results may differ from those on the original data",
                    "utf-8",
                )
            return path

        return fetch(manager, location).then(compare)

    tfds.download.DownloadManager._download_or_get_cache = routed


def _locate(url: str, archive: str) -> str:
    filename = Path(urllib.parse.urlparse(url).path).name
    if not archive or Path(archive).is_file():
        return archive or url
    if "://" in archive:
        return archive if archive.endswith(filename) else f"{archive.rstrip('/')}/{filename}"
    if not Path(archive, filename).is_file():
        raise UserError(f"data.archive {archive} has no {filename}; download it from {url}")
    return str(Path(archive, filename))


def _require_reachable(url: str) -> None:
    try:
        with requests.get(url, stream=True, timeout=(_CONNECT_SECONDS, 15)) as response:
            problem = None if response.ok else f"HTTP {response.status_code}"
    except requests.RequestException as error:
        problem = type(error).__name__
    if problem:
        raise UserError(
            f"cannot reach {url} ({problem}). Download it on another machine and pass "
            "--config.data.archive=FILE_OR_FOLDER, or run `adsh-prg prepare` there and copy "
            "its cache"
        )


def _read(builder: Any, splits: list[str], key: str) -> Any:
    only = tfds.decode.PartialDecoding({key})
    examples = builder.as_dataset(split="+".join(splits), decoders=only, shuffle_files=False)
    return examples.map(lambda example: example[key])


def _images(builder: Any, splits: list[str], key: str, frame: Frame) -> Iterator[np.ndarray]:
    feature = builder.info.features[key]
    if feature.np_dtype != np.uint8 or feature.shape[-1] not in (1, 3, None):
        raise UserError(f"its images are {feature}, not 8-bit grey or RGB")
    batch = _BATCH
    if None in feature.shape:
        frame, batch = frame.completed(DEFAULT_SIDE, DEFAULT_SIDE, feature.shape[-1] or 3), 1
    for images in _read(builder, splits, key).batch(batch).as_numpy_iterator():
        yield frame.apply_to_arrays(images)


def main() -> None:
    job = json.loads(sys.argv[1])
    draft = Path(job["draft"])
    try:
        prepare(draft, job["name"], Frame(**job["frame"]), job["archive"], job["any_archive"])
    except BaseException as error:
        kind = "" if isinstance(error, UserError) else f"{type(error).__name__}: "
        (draft / ERROR_FILE).write_text(kind + " ".join(str(error).split())[:600], "utf-8")
        os._exit(1)  # Without waiting for other downloads.


if __name__ == "__main__":
    main()
