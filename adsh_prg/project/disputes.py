"""Says what people disagree on, after two copies of a project were merged."""

from adsh_prg.data.folders.problems import listed
from adsh_prg.files import REVIEW_TABLE
from adsh_prg.project.labels.current import CurrentLabels
from adsh_prg.spreadsheet import Table


def dispute_table(current: CurrentLabels) -> Table:
    """A row for each photo or class, with what each person has made of it."""
    classes = sorted(current.disputed_classes.items())
    photos = sorted((current.photos.paths[at], tuple(x)) for at, x in current.disputes.items())
    return {
        "path": [None] * len(classes) + [path for path, _ in photos],
        "class": [name for name, _ in classes] + [None] * len(photos),
        "said": [" or ".join(said) for _, said in classes + photos],
    }


def describe_classes(current: CurrentLabels) -> list[str]:
    return [
        f"People disagree on the class {name!r}: {' or '.join(said)}. Its photos do not train "
        "until you rename it in the page, even to the same name, or merge or delete it."
        for name, said in sorted(current.disputed_classes.items())
    ]


def describe_photos(current: CurrentLabels) -> list[str]:
    paths = current.photos.paths
    details = sorted(f"{paths[at]}: {' or '.join(said)}" for at, said in current.disputes.items())
    heading = (
        f"people disagree on {len(details):,} photo(s), which have no label until you give one, "
        f"under Disputed in the page or in {REVIEW_TABLE}"
    )
    return [listed(heading, details)] if details else []
