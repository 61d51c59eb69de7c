import csv
import io
import tempfile
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from photos import labels_by_name, load, write_images

from adsh_prg.data.labels.columns import Columns
from adsh_prg.data.labels.label_file import read_label_file
from adsh_prg.data.sources import load_dataset
from adsh_prg.errors import UserError
from adsh_prg.spreadsheet import guard, table_rows, unguard

EXPECTED = {"a.png": "007", "sub/b.PNG": "NA", "café.png": "Näher", "d.png": None}


@pytest.fixture
def root(tmp_path):
    return write_images(tmp_path / "photos", *EXPECTED)


SAME = {
    "clean": "path,label\na.png,007\nsub/b.PNG,NA\ncafé.png,Näher\n",
    "Excel": "\ufeffFile Name;CLASS\r\na.png;007\r\nsub\\b.PNG;NA\r\ncafé.png;Näher\r\n;\r\n",
    "tabs": "Category\tNote\tImage\n007\t1,5\ta.png\nNA\t\tsub/b.PNG\nNäher\t;\tcafé.png",
    "old Mac": "path,label\ra.png,007\rsub/b.PNG,NA\rcafé.png,Näher\r",
    "spaces": ' path , label \n\n a.png\xa0, "007"\n./sub/b.PNG ,NA \ncafé.png,Näher\nd.png, \n',
    "title": "Survey, 2024\n\nid,filename,label\n1,a.png,007\n2,sub/b.PNG,NA\n3,café.png,Näher\n",
    "sep line": "sep=;\npath;label\na.png;007\nsub/b.PNG;NA\ncafé.png;Näher\nd.png\n",
    "decomposed": "path,label\na.png,007\nsub/b.PNG,NA\ncafe\u0301.png,Na\u0308her\n",
    "elsewhere": "path,label\nC:\\me\\photos\\a.png,007\nphotos/sub/b.PNG,NA\nCAFÉ.PNG,Näher\n",
    "bare names": "image_id,label\na,007\nb.PNG,NA\ncafé,Näher\n",
    "joined": "path,label\na.png,007\npath,label\na.png,007\nsub/b.PNG,NA\ncafé.png,Näher\n",
    "no header": "a.png,007\nsub/b.PNG,NA\ncafé.png,Näher\n",
    "label first": "007;a\nNA;b\nNäher;café\n",
    "a list": "a.png 007\nsub/b.PNG   NA\ncafé.png Näher\n",
    "other names": "Datei,Art\na.png,007\nsub/b.PNG,NA\ncafé.png,Näher\n",
    "data frame": ",id,breed\n0,a,007\n1,b,NA\n2,café,Näher\n",
    "one-hot": "image,007,NA,Näher\na,1.0,0,0\nb,0,1,0\ncafé,0,,TRUE\nd,0,0,0\n",
    "Label Studio": "choice,id,image\n007,1,/data/upload/3/0a1b2c3d-a.png\n"
    "NA,2,/data/local-files/?d=x/sub/b.PNG\nNäher,3,s3://bucket/caf%C3%A9.png\n",
    "notes": 'path,label,note\na.png,007,"two\nlines"\nsub/b.PNG,NA,\ncafé.png,Näher,,\n',
}


@pytest.mark.parametrize("kind", SAME)
def test_ways_of_saving_the_same_labels_read_alike(root, kind):
    assert labels_by_name(load(root, SAME[kind], meant=["NA", "folders"])) == EXPECTED


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (SAME["clean"].encode("cp1252"), "line 4: the encoding is not UTF-8"),
        (SAME["clean"].encode("utf-16"), "the encoding is not UTF-8"),
        ("path,label\n".encode("utf-16-le"), "encoding is not UTF-8"),
        ("", "it is empty"),
        ("x,cat\ny,dog\n", "no header row .* starts with 'x, cat'"),
        ("path,animal,site\na.png,cat,north\n", r"\['path', 'animal', 'site'\].*data.label_column"),
        ("a.png,cat,north\nd.png,dog,south\n", r"\['1', '2', '3'\].*data.label_column"),
        ("a.png 3 1\nd.png 4 1\n", r"\['1', '2', '3'\].*data.label_column"),
        ("path,red,big\na.png,1,1\nd.png,1,1\n", "data.label_column"),
        (
            "left,right,label\na.png,d.png,x\nd.png,a.png,y\n",
            "'left' and 'right'.*data.path_column",
        ),
        ("gone.png,cat\na.png,cat\nd.png,dog\n", "row 1: 'gone.png'"),
        ("gone,cat\na,cat\nd,dog\n", "row 1: 'gone'"),
        ("path,class,category\na.png,cat,pet\n", "'class' and 'category'"),
        ("path,label\na.png,cat, black\n", "row 2 has 3 cells"),
        ('path,label,note\na.png,cat,"open\nd.png,dog,\n', "row 2: a quote"),
        ("path,label\na.png,cat\nd.png,Cat\n", r"case or spacing:\n  'Cat' \(.* row 3\) and 'cat'"),
        ("path,label\na.png,cat\n", "has only 'cat'"),
        ("path,label\n,cat\n", "row 2: ''"),
    ],
)
def test_what_is_unclear_is_named(root, content, message):
    with pytest.raises(UserError, match=message):
        load(root, content)


def test_a_bare_name_that_fits_two_files_is_refused(root):
    write_images(root, "other/b.PNG")
    with pytest.raises(UserError, match=r"fits other/b.PNG and sub/b.PNG"):
        load(root, SAME["bare names"])


def test_a_second_file_adds_labels_and_its_empty_cells_remove_none(root):
    more = "path,label,guess\nd.png,None,NA\na.png,,NA\n"
    dataset = load(root, SAME["clean"], more, meant=["NA", "None"])
    assert labels_by_name(dataset) == {**EXPECTED, "d.png": "None"}


@pytest.mark.parametrize("other", ["007", "7.0"])
def test_labels_that_are_the_same_number_are_two_classes_only_if_meant(root, other):
    text = f"path,label\na.png,7\nd.png,{other}"
    with pytest.raises(UserError, match="would be two classes"):
        load(root, text)
    assert len(load(root, text, meant=[other]).class_names) == 2


def test_formulas_are_written_as_text_and_read_back(tmp_path):
    labels = {"=1+1.png": "=SUM(A1)", "-a.png": "+1", "@b.png": "'=x", "c.png": "'plain"}
    root = write_images(tmp_path / "photos", *labels)
    with table_rows(tmp_path / "out.csv") as write:
        for row in [("path", "label"), *labels.items()]:
            write(row)
    text = (tmp_path / "out.csv").read_text()
    assert not any(cell[0] in "=+-@" for row in csv.reader(text.splitlines()) for cell in row)
    assert labels_by_name(load(root, text, meant=["*"])) == labels


@given(st.text("'=+-@ \t\ra", max_size=5))
def test_the_guard_can_be_undone(text):
    assert unguard(guard(text)) == text
    assert not guard(text).lstrip().startswith(tuple("=+-@"))


WORDS = (
    st.text("abé7 ,;\"'=-", min_size=1, max_size=6).map(str.strip).filter(lambda x: x.strip("'"))
)


@settings(max_examples=150)
@given(
    st.lists(WORDS, min_size=1, max_size=6),
    st.sampled_from([None, ("path", "label"), ("File Name", "CLASS"), ("Bild", "Art")]),
    st.sampled_from(",;\t|"),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from([1, -1]),
    st.sampled_from(["utf-8", "utf-8-sig"]),
)
def test_any_labels_in_any_plain_form_read_back(labels, header, delimiter, ending, order, encoding):
    rows = [(f"my photo {number}.png", label) for number, label in enumerate(labels)]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, lineterminator=ending)
    writer.writerows(tuple(map(guard, row))[::order] for row in [header, *rows] if row)
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "labels.csv")
        file.write_bytes(text.getvalue().encode(encoding))
        read = read_label_file(file, Columns(), lambda path: [0] * (path in dict(rows)))
    assert [(row.path, row.label) for row in read.rows] == rows


def test_the_fields_choose_columns_by_name_or_number(root):
    text = "a.png,d.png,cat,x\nd.png,a.png,dog,y\n"
    for header, path, label in [("", "2", "3"), ("left,Right,dx,label\n", "right", "dx")]:
        found = labels_by_name(load(root, header + text, path_column=path, label_column=label))
        assert (found["a.png"], found["d.png"]) == ("dog", "cat")


def test_a_list_may_have_spaces_in_names_and_labels(tmp_path):
    labels = {"my cat.png": "tabby cat", "a dog.png": "7"}
    text = "".join(f"{path} {label}\n" for path, label in labels.items())
    assert labels_by_name(load(write_images(tmp_path / "photos", *labels), text)) == labels


def test_ids_find_their_images_without_leading_zeros(tmp_path):
    root = write_images(tmp_path / "photos", "0007.png", "0010.png")
    found = labels_by_name(load(root, "id,label\n7,cat\n10.0,dog\n"))
    assert found == {"0007.png": "cat", "0010.png": "dog"}


@pytest.mark.parametrize("label", ["-1", "NA", "#N/A", "#DIV/0!", "?", "unknown", "['a']"])
def test_a_placeholder_is_a_class_only_if_meant(root, label):
    text = f"path,label\na.png,cat\nd.png,{label}\n"
    with pytest.raises(UserError, match="too few classes" if label == "-1" else "a placeholder"):
        load(root, text)
    assert label in load(root, text, meant=[label]).class_names


def test_a_workbook_keeps_accents_and_formulas_as_text_and_reads_back(tmp_path):
    labels = {"a.png": "=SUM(A1)", "é.png": "Näher", "c.png": "'=x", "d.png": "007"}
    with table_rows(tmp_path / "out.xlsx") as write:
        for row in [("path", "label"), *labels.items()]:
            write([*row, 0.5])
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert [(cell.value, cell.data_type) for cell in sheet[2][1:]] == [
        ("=SUM(A1)", "s"),
        (0.5, "n"),
    ]
    root = write_images(tmp_path / "photos", *labels)
    dataset = load_dataset(str(root), [str(tmp_path / "out.xlsx")], meant=["*"])
    assert labels_by_name(dataset) == labels
