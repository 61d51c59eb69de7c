"""CVAT for images 1.1, with a tag on each image.

It has no place for a prediction that would stay one after an import, so no guess is written.
"""

from pathlib import Path
from xml.etree import ElementTree

import defusedxml
import defusedxml.ElementTree

from adsh_prg.data.labels.several import only_label
from adsh_prg.data.labels.tools.protocol import Handover, Records, mention_predictions
from adsh_prg.data.text import clean
from adsh_prg.errors import UserError

SUFFIXES = (".xml",)


def read(path: Path) -> Records | None:
    try:
        root = defusedxml.ElementTree.parse(path, forbid_dtd=True).getroot()
    except defusedxml.DefusedXmlException:
        raise UserError(f"{path} declares a DTD or entities, which are never expanded") from None
    except (ElementTree.ParseError, ValueError) as error:
        raise UserError(f"{path} is damaged, or is no XML ({error})") from None
    if root.tag != "annotations" or root.find("image") is None:
        return None
    if root.find("image/tag") is None and root.find("image/*") is not None:
        raise UserError(f"{path} has boxes or other shapes, and no tag that gives an image's class")
    records = []
    for image in root.iterfind("image"):
        tags = [x.attrib["label"] for x in image.iterfind("tag") if x.get("source") != "auto"]
        name = image.attrib["name"]
        records.append({"path": name, "label": only_label(tags, f"{path}: {name}")})
    mention_predictions(path, len(root.findall("image/tag[@source='auto']")))
    return records


def write(handover: Handover, path: Path) -> dict[Path, str]:
    add, root = ElementTree.SubElement, ElementTree.Element("annotations")
    add(root, "version").text = "1.1"
    task = add(add(root, "meta"), "task")
    add(task, "mode").text = "annotation"
    labels = add(task, "labels")
    for name in handover.classes:
        label = add(labels, "label")
        add(label, "name").text, add(label, "type").text = name, "tag"
    for number, item in enumerate(handover.items):
        image = add(root, "image", id=str(number), name=clean(item.path))
        if item.label:
            add(image, "tag", label=item.label, source="manual")
    ElementTree.indent(root)
    return {
        path: '<?xml version="1.0" encoding="utf-8"?>\n' + ElementTree.tostring(root, "unicode")
    }
