"""Has other tools write and read files. It runs in their environment, without this package.

python other_tools.py FUNCTION FOLDER
"""

import json
import sys
from pathlib import Path

CLASSES = ["red", "blue", "green"]
CONFIG = (
    '<View><Image name="image" value="$image"/><Choices name="choice" toName="image">'
    + "".join(f'<Choice value="{name}"/>' for name in CLASSES)
    + "</Choices></View>"
)


def truth(home):
    return {file.name: file.name[:-6] for file in sorted((home / "photos").glob("*.png"))}


def datasets_writes(home):
    import datasets
    from PIL import Image

    features = datasets.Features(
        {"image": datasets.Image(), "label": datasets.ClassLabel(names=CLASSES)}
    )
    images = [Image.open(home / "photos" / name).copy() for name in truth(home)]
    columns = {"image": images, "label": list(truth(home).values())}
    datasets.Dataset.from_dict(columns, features).to_parquet(home / "set.parquet")


def datasets_reads(home):
    import datasets

    rows = datasets.load_dataset("imagefolder", data_dir=home / "photos", cache_dir=home / "cache")[
        "train"
    ]
    return {Path(x["image"].filename).name: [x["label"], x["guess"]] for x in rows}


def label_studio_writes(home):
    from label_studio_sdk.converter import Converter
    from label_studio_sdk.label_interface import LabelInterface

    control, tasks = LabelInterface(CONFIG).get_control("choice"), []
    for number, (name, label) in enumerate(truth(home).items()):
        annotation = {"id": number, "completed_by": 1, "result": [control.label(label)._dict()]}
        data = {"image": f"/data/upload/1/0a1b2c3d-{name}"}
        tasks.append({"id": number, "data": data, "annotations": [annotation]})
    (home / "tasks.json").write_text(json.dumps(tasks))
    converter = Converter(CONFIG, str(home))
    converter.convert_to_json(str(home / "tasks.json"), str(home / "full"), is_dir=False)
    converter.convert_to_json_min(str(home / "tasks.json"), str(home / "min"), is_dir=False)


def label_studio_reads(home):
    from label_studio_sdk.label_interface import LabelInterface

    interface, found = LabelInterface(CONFIG), {}
    for task in json.loads((home / "ours.json").read_text()):
        assert interface.validate_task({"data": task["data"]})
        assert all(map(interface.validate_annotation, task["annotations"]))
        assert all(map(interface.validate_prediction, task["predictions"]))
        found[task["data"]["image"].rpartition("/")[2]] = [
            task[kind][0]["result"][0]["value"]["choices"][0] if task[kind] else None
            for kind in ("annotations", "predictions")
        ]
    return found


def datumaro_writes(home):
    import datumaro

    items = [
        datumaro.DatasetItem(
            name[:-4],
            media=datumaro.Image.from_file(str(home / "photos" / name)),
            annotations=[datumaro.Label(CLASSES.index(label))],
        )
        for name, label in truth(home).items()
    ]
    dataset = datumaro.Dataset.from_iterable(items, categories=CLASSES)
    for kind in ("cvat", "imagenet_txt"):
        dataset.export(str(home / kind), kind)


def datumaro_reads(home):
    import datumaro

    (home / "images").symlink_to(home / "photos")  # It looks for them there.
    dataset = datumaro.Dataset.import_from(str(home / "ours.xml"), "cvat")
    classes = dataset.categories()[datumaro.AnnotationType.label]
    return {f"{x.id}.png": classes[x.annotations[0].label].name for x in dataset if x.annotations}


def opencv_runs(home):
    import cv2
    import numpy as np

    network, found = cv2.dnn.readNetFromONNX(str(home / "model.onnx")), []
    for name in truth(home):
        network.setInput(np.float32(cv2.imread(str(home / "photos" / name))[None, ..., ::-1]))
        found.append(network.forward("probabilities")[0].tolist())
    return found


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](Path(sys.argv[2]))))
