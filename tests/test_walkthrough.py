"""The commands and the code of docs/walkthrough.md, on coloured photos with a tiny encoder."""

import csv
import re
import shlex

import frozen
import tiny

COLOURS = dict(zip(["glass", "metal", "paper"], frozen.COLOURS.values(), strict=True))


def blocks(page, language):
    return re.findall(
        f"```{language}\n(.*?)```", (tiny.ROOT / "docs" / page).read_text(), re.DOTALL
    )


def class_of(path):
    return re.match("[a-z]+", path)[0]


def fill_in(file):
    rows = [row | {"label": class_of(row["path"])} for row in frozen.rows_of(file)]
    with open(file, "w", newline="") as opened:
        writer = csv.DictWriter(opened, rows[0])
        writer.writeheader()
        writer.writerows(rows)


def test_the_walk_ends_in_a_model_that_serves_its_promise(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frozen.write_photos(tmp_path / "photos", COLOURS, count=200)
    frozen.weights.write_dinov2(tmp_path / "encoder")
    commands = [shlex.split(x)[1:] for x in "".join(blocks("walkthrough.md", "sh")).splitlines()]
    commands[0] += [*frozen.flags(tmp_path), "--config.report=false"]
    for command in commands:
        tiny.call(command)
        if command[0] == "suggest":
            fill_in(command[-1].removeprefix("--output="))

    exec(blocks("export.md", "python")[0] + blocks("walkthrough.md", "python")[0], served := {})
    rows = frozen.rows_of("answers.csv")[::20]
    expected = [x["flagged"] or (x["label"] if x["accepted"] else "needs a look") for x in rows]
    answers = [served["answer"](f"photos/{row['path']}") for row in rows]
    assert answers == expected
    assert sum(a == class_of(row["path"]) for a, row in zip(answers, rows, strict=True)) >= 24
