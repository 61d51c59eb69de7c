import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st
from photos import labels_by_name, load, write_images

from adsh_prg.errors import UserError
from adsh_prg.spreadsheet import csv_rows, guard, unguard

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
    "notes": 'path,label,note\na.png,007,"two\nlines"\nsub/b.PNG,NA,\ncafé.png,Näher,,\n',
}


@pytest.mark.parametrize("kind", SAME)
def test_ways_of_saving_the_same_labels_read_alike(root, kind):
    assert labels_by_name(load(root, SAME[kind])) == EXPECTED


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (SAME["clean"].encode("cp1252"), "line 4: the encoding is not UTF-8"),
        (SAME["clean"].encode("utf-16"), "the encoding is not UTF-8"),
        ("path,label\n".encode("utf-16-le"), "encoding is not UTF-8"),
        ("", "it is empty"),
        ("a.png,cat\nd.png,dog\n", "no header row .* starts with 'a.png,cat'"),
        ("path,animal\na.png,cat\n", "no label column"),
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
    dataset = load(root, SAME["clean"], "path,label,guess\nd.png,None,NA\na.png,,NA\n")
    assert labels_by_name(dataset) == {**EXPECTED, "d.png": "None"}


@pytest.mark.parametrize("other", ["007", "7.0"])
def test_labels_that_are_the_same_number_stay_apart_with_a_warning(root, caplog, other):
    assert len(load(root, f"path,label\na.png,7\nd.png,{other}").class_names) == 2
    assert "count as two classes" in caplog.text


def test_formulas_are_written_as_text_and_read_back(tmp_path):
    labels = {"=1+1.png": "=SUM(A1)", "-a.png": "+1", "@b.png": "'=x", "c.png": "'plain"}
    root = write_images(tmp_path / "photos", *labels)
    with csv_rows(tmp_path / "out.csv") as write:
        for row in [("path", "label"), *labels.items()]:
            write(row)
    text = (tmp_path / "out.csv").read_text()
    assert not any(cell[0] in "=+-@" for row in csv.reader(text.splitlines()) for cell in row)
    assert labels_by_name(load(root, text)) == labels


@given(st.text("'=+-@ \t\ra", max_size=5))
def test_the_guard_can_be_undone(text):
    assert unguard(guard(text)) == text
    assert not guard(text).lstrip().startswith(tuple("=+-@"))
