"""Parquet files as Hugging Face's `datasets` writes them."""

import io
import json

import pyarrow
import pyarrow.parquet
from PIL import Image


def png(pixels):
    Image.fromarray(pixels).save(content := io.BytesIO(), "PNG")
    return content.getvalue()


def write_shard(file, images, labels, names=None, **further):
    """`images` are arrays, or the contents of files."""
    contents = [x if isinstance(x, bytes) else png(x) for x in images]
    table = pyarrow.table(
        {"img": [{"bytes": x, "path": ""} for x in contents], "label": labels, **further}
    )
    features = {"img": {"_type": "Image"}, "label": {"names": names, "_type": "ClassLabel"}}
    if names:
        about = json.dumps({"info": {"features": features}})
        table = table.replace_schema_metadata({"huggingface": about})
    file.parent.mkdir(parents=True, exist_ok=True)
    pyarrow.parquet.write_table(table, file, row_group_size=100)
    return file
