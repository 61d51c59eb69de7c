"""The fields `data.*`: where the examples are, and how they are read."""

import dataclasses
import math
from pathlib import Path

from adsh_prg.data.cache import cache_root
from adsh_prg.data.folders.listing import list_folders
from adsh_prg.data.images.files import window_for_files
from adsh_prg.data.images.frame import DEFAULT_SIDE, Frame
from adsh_prg.data.labels.class_list import check_classes
from adsh_prg.data.labels.columns import Columns
from adsh_prg.data.settings import read_conditions, read_renames
from adsh_prg.data.sources import has_photos, is_name
from adsh_prg.data.sources.parquet.files import is_parquet
from adsh_prg.schema import Resume, Rule, absolute, between, one_of, setting

MAX_SIDE = 1024
_WINDOW = Rule(
    "LOW,HIGH with LOW below HIGH",
    lambda ends: not ends or (len(ends) == 2 and -math.inf < ends[0] < ends[1] < math.inf),
)


def _absolute_source(source: str) -> str:
    return source if is_name(source) else absolute(source)


def _absolute_files(files: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(map(absolute, files))


@dataclasses.dataclass(frozen=True)
class DataSettings:
    """The arguments of `load_dataset` that a user gives. docs/config.md describes each."""

    source: str = setting("digits", resume=Resume.FREE, settle=_absolute_source)
    further: tuple[str, ...] = setting((), resume=Resume.FREE, settle=_absolute_files)
    subfolders: str = setting("auto", one_of("auto", "classes", "ignored"))
    labels: tuple[str, ...] = setting((), resume=Resume.FREE, settle=_absolute_files)
    corrections: str = setting("", resume=Resume.FREE, settle=absolute)
    classes: tuple[str, ...] = setting(())
    descriptions: tuple[str, ...] = setting(())
    path_column: str = setting("")
    label_column: str = setting("")
    group_column: str = setting("")
    split_column: str = setting("")
    where: tuple[str, ...] = setting(())
    exclude: tuple[str, ...] = setting(())
    rename: tuple[str, ...] = setting(())
    meant: tuple[str, ...] = setting((), resume=Resume.FREE)
    height: int = setting(0, between(0, MAX_SIDE))
    width: int = setting(0, between(0, MAX_SIDE))
    default_side: int = setting(DEFAULT_SIDE, between(1, MAX_SIDE), is_open=True)
    channels: int = setting(0, one_of(0, 1, 3))
    fit: str = setting("stretch", one_of("stretch", "pad", "crop"))
    window: tuple[float, ...] = setting((), _WINDOW, is_open=True, item=float)
    cache_dir: str = setting("", resume=Resume.FREE, settle=absolute)
    archive: str = setting("", resume=Resume.FREE)

    def __post_init__(self) -> None:
        check_classes(self.classes, self.descriptions)
        read_conditions(self.where)
        read_renames(self.rename)

    @property
    def frame(self) -> Frame:
        return Frame.asked(self.height, self.width, self.channels, self.fit, self.window)

    @property
    def photo_folder(self) -> Path:
        """What the photos' paths count from. A Parquet source is unpacked for that."""
        if not is_parquet(self.source):
            return Path(self.source)
        from adsh_prg.data.sources.parquet.loading import unpacked

        columns = Columns(self.path_column, self.label_column)
        return unpacked(self.source, cache_root(self.cache_dir), columns)

    def survey_window(self) -> tuple[float, ...]:
        """The levels between which a folder's deep images lie, or nothing if it has none."""
        if not has_photos(self.source) or is_parquet(self.source):
            return ()
        root = Path(self.source)
        return window_for_files(root, list_folders(root, self.further, self.exclude).names)
