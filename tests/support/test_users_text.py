import csv
from pathlib import PurePosixPath, PureWindowsPath

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ecgeval import EcgevalError
from ecgeval.support.files import atomic_write, safe_name
from ecgeval.support.json_files import read_json_rows
from ecgeval.support.tables import write_table
from ecgeval.support.text import decode, printable

NAMES = st.text() | st.sampled_from(["..", "../x", "a/b", "a\\b", "CON", "nul.txt", "-rf", "a."])


@given(NAMES, NAMES)
def test_any_id_makes_one_plain_file_name_of_its_own(id, other):
    name = safe_name(id)
    assert PurePosixPath(name).parts == PureWindowsPath(name).parts == (name,)
    assert not name.startswith((".", "-"))
    assert not PureWindowsPath(name).is_reserved()
    assert (name == safe_name(other)) == (id == other)


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
@pytest.mark.parametrize("text", ["V1 (µV);café\r\n1;2\r\n", "path,site\ra.hea,Café"])
def test_text_decodes_however_it_was_saved(encoding, text):
    assert decode(text.encode(encoding)).splitlines() == text.splitlines()


def test_terminal_escapes_are_spelt_out():
    assert printable("a\x1b[2Jb\x9b\r\n") == "a\\x1b[2Jb\\x9b\\r\n"


def test_formulas_stay_text_and_numbers_stay_numbers(tmp_path):
    table = pd.DataFrame({"=id": ["=1+1", "@SUM(A1)", "-2", "-x"], "axis": [-30, 1, 2, 3]})
    write_table(table, tmp_path / "table.csv")
    rows = list(csv.reader((tmp_path / "table.csv").read_text().splitlines()))
    assert [row[0] for row in rows] == ["'=id", "'=1+1", "'@SUM(A1)", "-2", "'-x"]
    assert rows[1][1] == "-30"


def test_a_write_that_fails_leaves_the_old_file(tmp_path):
    file = tmp_path / "scores.json"
    file.write_text("old")

    def write_half():
        with atomic_write(file) as scratch:
            scratch.write_text("ne")
            raise OSError(28, "No space left on device")

    with pytest.raises(OSError, match=r"scores\.json"):
        write_half()
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [
        ("scores.json", "old")
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"a": 1}\n\n{"a": ', "starts at line 3 is not valid"),
        ('"a": 1}\n{"a": 2}', "line 1"),
        ('{"a": 1}\n' + "[" * 100_000, "line 2 is nested too deeply"),
        ("[{}, 3]", "item 2 is not a JSON object"),
    ],
    ids=["cut off", "headless", "deep", "number"],
)
def test_bad_json_is_named_with_its_line(tmp_path, text, message):
    (tmp_path / "rows.jsonl").write_text(text)
    with pytest.raises(EcgevalError, match=f"rows.jsonl.*{message}"):
        list(read_json_rows(tmp_path / "rows.jsonl"))


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("path,patient_id\na.csv,松田\nb.csv,西田\n", "cp932"),
        ("path,patient_id,labels\na.csv,田中,心房細動\nb.csv,山田,正常\n", "cp932"),
        ("path;labels;report\na;ФП;Фибрилляция предсердий\nb;;Синусовый ритм\n", "cp1251"),
        ("I (µV),II (µV)\n1,2\n3,4\n", "cp1252"),
        ("path,report\na,ÄÖÜ äöü\n", "cp1252"),
        ("path,report\na,±5 µV ½ €\n", "cp1252"),
        ("path,report\na,±5 µV ½ €\n", "utf-8"),
        ("1,2\n3,4\n", "utf-16-be"),
    ],
)
def test_short_text_in_a_regional_encoding(text, encoding):
    assert decode(text.encode(encoding)) == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-le"])
def test_text_that_was_cut_off_inside_a_character(encoding):
    assert decode("path,name\na,Müller\nb,Mü".encode(encoding)[:-1]).startswith(
        "path,name\na,Müller\nb,M"
    )
