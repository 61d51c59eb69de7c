"""The files of labelling tools. Each format is a module that has what `Tool` asks for."""

from pathlib import Path

from adsh_prg.data.labels.tools import cvat, fiftyone, huggingface, imagenet_list, label_studio
from adsh_prg.data.labels.tools.protocol import Records, Tool
from adsh_prg.errors import UserError

# By the name that --format takes.
TOOLS: dict[str, Tool] = {
    "huggingface": huggingface,
    "label-studio": label_studio,
    "cvat": cvat,
    "fiftyone": fiftyone,
}


def read(path: Path) -> Records | None:
    """None for a plain table."""
    suffix = path.suffix.lower()
    readers = [tool.read for tool in TOOLS.values() if suffix in tool.SUFFIXES]
    try:
        for reader in [*readers, imagenet_list.read]:
            if (records := reader(path)) is not None:
                return records
    except (LookupError, TypeError, AttributeError) as error:
        raise UserError(f"{path} is damaged ({type(error).__name__}: {error})") from error
    if suffix in (".json", ".xml"):
        raise UserError(
            f"{path} is none of Label Studio's JSON or JSON-MIN, FiftyOne's labels.json and CVAT's "
            "XML for images; save it as 'CSV UTF-8', with a path and a label"
        )
    return None
